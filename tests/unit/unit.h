// The end of every unit test program's `main`.
#ifndef TL_TESTS_UNIT_UNIT_H
#define TL_TESTS_UNIT_UNIT_H

#include <check.h>

// Returns the program's exit status.
static inline int run_cases(const char *name, TCase *cases) {
    Suite *suite = suite_create(name);
    tcase_set_timeout(cases, 0); // a busy machine is no failure; the test runner ends a program that hangs
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}

#endif
