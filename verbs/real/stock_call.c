// SPDX-License-Identifier: MIT
#include "verbs/real/stock_call.h"

_Thread_local __attribute__((tls_model("initial-exec"))) bool in_stock_library;
