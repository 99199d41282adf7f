# The simulated job, built with SMPI's compiler. Run from the project's root.
build := build/simulated
wrapped := send send_synchronously receive receive_again test has_arrived cancel poke
library := $(filter-out src/transport/self/% src/dropin/%,$(shell find src -name '*.c'))
objects := $(patsubst %.c,$(build)/%.o,$(library) $(wildcard tests/scale/*.c) bench/verify/model/ledger.c)

# SMPI's own malloc would not go with posix_memalign.
flags := -std=c11 -D_GNU_SOURCE -DMSV_HAVE_MPI=1 -DSMPI_NO_OVERRIDE_MALLOC -Iinclude -Isrc -Itests -Ibench/verify -Og -MMD -MP

$(build)/simulated: $(objects)
	smpicc $^ $(wrapped:%=-Wl,--wrap=msv_net_%) -lz -s -o $@

$(build)/src/%.o: flags += -fsanitize-coverage=trace-pc
$(build)/%.o: %.c
	@mkdir -p $(@D)
	smpicc $(flags) -c $< -o $@

-include $(objects:.o=.d)
