// Shortens a function's name so that what is left says most. With less and less room:
//
//     shop::Table<int, long>::find[abi:cxx11](std::string const&)
//     shop::Table<…>::find(std::string const&)
//     shop::Table<…>::find(string const&)
//     …Table<…>::find(string const&)
//     …find(string const&)
//     find(string const&)
#pragma once

#include "model/text/name_forms.h"

// The first of those forms that fits in `width` cells, or else the last. The caller frees it.
char *name_fit(const char *name, int width);
