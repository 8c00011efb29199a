// Names the C++ symbols that libiberty refuses. Since clang 18 and gcc 14, a symbol contains its template's
// constraints, and marks an explicit object parameter.
#pragma once

// The name as far as it can be read. Template arguments that cannot be read stay mangled, with all that
// follows them, so that two functions never get one name: "_Z5twiceITk3NumiET_S0_" is "twice<Tk3NumiET_S0_>".
// NULL if no part can be read. The caller frees the name.
char *new_mangling_name(const char *symbol);
