// Shorter forms of a C++, Rust or Go function's name. Each keeps the function's own name.
#pragma once

// Puts "…" for template and generic arguments, and drops ABI tags. It also takes a text with several names.
// The caller frees the result.
char *name_without_arguments(const char *name);

// The next two take a name_without_arguments().

// Drops the namespaces of each name in brackets, as among parameters or in Rust's <Type as Trait>::method.
// The caller frees the result.
char *name_without_inner_scopes(const char *name);
// What follows the outermost namespace, class or receiver. NULL if only the function's own name is left,
// with any closures that lie in it.
const char *name_after_outer_scope(const char *name);
