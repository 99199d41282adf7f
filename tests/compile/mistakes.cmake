# Mistakes that must not compile, each beside a twin that must. The variables are those of frame.c.

# msv_refuse(NAME LANGUAGES REASON WRONG RIGHT): REASON is a regular expression for the error's text.
function(msv_refuse name languages reason wrong right)
    foreach(language IN LISTS languages)
        add_test(NAME compile.${name}.${language}
                 COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/refuse ${language} ${CMAKE_${language}_COMPILER}
                         "${reason}" "${wrong}" "${right}")
    endforeach()
endfunction()

set(both C CXX)
set(pointer "a pointer means nothing on another rank")
set(vector "a vector needs msv_of or msv_into")

msv_refuse(one_pointer "${both}" ${pointer}
           "msv_bcast(world, msv_one(reals))" "msv_bcast(world, msv_one(*reals))")
msv_refuse(span_of_pointers "${both}" ${pointer}
           "msv_bcast(world, msv_span(row_pointers, 2))" "msv_bcast(world, msv_span(rows, 2))")
msv_refuse(value_pointer C ${pointer}
           "msv_send(world, msv_value(reals), 0)" "msv_send(world, msv_value(reals[0] + 1), 0)")
msv_refuse(vector_of_pointers C ${pointer}
           "msv_recv(world, msv_into(&pointers), 0)" "msv_recv(world, msv_into(&values), 0)")
msv_refuse(as_pointer C ${pointer}
           "msv_as(double *, msv_one(point))" "msv_as(double, msv_one(point))")
msv_refuse(min_pointer C ${pointer}
           "msv_min(world, reals)" "msv_min(world, *reals)")
msv_refuse(members_of_pointer C "a pointer needs msv_member_list_make"
           "msv_members_of((const msv_npz_member *)memory)" "msv_members_of(*(const msv_npz_member(*)[2])memory)")
msv_refuse(one_vector "${both}" ${vector}
           "msv_bcast(world, msv_one(values))" "msv_bcast(world, msv_of(values))")
msv_refuse(value_vector C ${vector}
           "msv_send(world, msv_value(values), 0)" "msv_send(world, msv_value(point), 0)")
msv_refuse(void_pointer "${both}" "a void pointer needs msv_bytes"
           "msv_bcast(world, msv_span(memory, 8))" "msv_bcast(world, msv_bytes(memory, 8))")
msv_refuse(into_struct C "no member named .data."
           "msv_recv(world, msv_into(&point), 0)" "msv_recv(world, msv_one(point), 0)")
msv_refuse(bare_pointer C "incompatible type"
           "msv_bcast(world, reals)" "msv_bcast(world, msv_span(reals, 3))")
msv_refuse(unknown_option C "tag.*msv_root_options|msv_root_options.*tag"
           "msv_bcast(world, msv_one(point), .tag = 1)" "msv_bcast(world, msv_one(point), .root = 1)")
msv_refuse(unnamed_option "${both}" "options go by name"
           "msv_bcast(world, msv_one(point), 0)" "msv_bcast(world, msv_one(point), .root = 0)")
msv_refuse(sum_of_array C "an array needs msv_allreduce"
           "msv_sum(world, reals)" "msv_sum(world, *reals)")
msv_refuse(pointer_field "${both}" ${pointer}
           "msv_layout_fields(edge, 1, weight, next)" "msv_layout_fields(edge, 1, weight, colours)")
msv_refuse(object CXX "an element must be trivially copyable"
           "msv_bcast(world, msv_one(container))" "msv_bcast(world, msv_of(container))")
msv_refuse(into_view CXX "a contiguous container that can be resized"
           "msv_recv(world, msv_into(&text), 0)" "msv_recv(world, msv_into(&container), 0)")
msv_refuse(free_owned CXX "an msv_owned frees its object itself" "msv_plan_free(owned)" "msv_plan_free(owned.release())")

msv_refuse(array_of_pointers C ${pointer}
           "msv_bcast(world, msv_one(pointer_table))" "msv_bcast(world, msv_one(rows))")
msv_refuse(atomic_pointer C ${pointer} "msv_type_of(double *_Atomic)" "msv_type_of(_Atomic double)")
msv_refuse(view CXX ${pointer} "msv_bcast(world, msv_one(text))" "msv_send(world, msv_of(text), 0)")
msv_refuse(reference_field CXX "${pointer}|reference member"
           "msv_layout_fields(alias, 1, target)" "msv_layout_fields(edge, 1, weight)")

set(number "only bool, integers of up to 64 bits")
msv_refuse(sum_of_int128 "${both}" ${number} "msv_sum(world, (huge)1 << 70)" "msv_sum(world, 1LL << 60)")
msv_refuse(max_of_lanes C "${number}|convert|conversion" "msv_max(world, packed)" "msv_max(world, packed[0])")
msv_refuse(all_of_array "${both}" "an array needs msv_allreduce" "msv_all(world, rows)" "msv_all(world, reals)")
msv_refuse(real_extent "${both}" "msv_ints takes integers"
           "msv_ints(1, 2, 3, 4, 5, 6, 7, 8, *reals)" "msv_ints(1, 2, 3, 4, 5, 6, 7, 8, sizeof *reals)")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    msv_refuse(sum_of_float128 "${both}" ${number} "msv_sum(world, (__float128)1.75)" "msv_sum(world, 1.75L)")
endif()
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    msv_refuse(bit_field C "a bit-field needs a cast" "msv_value(bits.colour)" "msv_value((unsigned)bits.colour)")
    msv_refuse(span_of_vectors C ${vector} "msv_span(lists, 2)" "msv_of(lists[1])")
    if(CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
        msv_refuse(sum_of_float16 C ${number} "msv_sum(world, (_Float16)1.75)" "msv_sum(world, 1.75F)")
    endif()
endif()
