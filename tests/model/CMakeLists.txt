# SPDX-License-Identifier: MIT
# To repeat one seed, or to try another:
#   build/bin/verbsim run -- build/bin/model_random_walk SEED [STEPS]
include(${PROJECT_SOURCE_DIR}/tests/memory/support/memory_test.cmake)

memory_test(model random_walk)
target_sources(model_random_walk PRIVATE choice.c completions.c memory.c objects.c outcome.c
               queue_pairs.c requests.c)
