# A thin front for CMake. `make help` lists the targets and the variables.

TASKS = all build run test bench soak docs install package clean help

.PHONY: $(TASKS)
.NOTPARALLEL:

$(TASKS):
	@scripts/task $@ $(ARGS)
