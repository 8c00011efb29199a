// The dialog that exports the selection.
#pragma once

#include "ui/shell/shell.h"

void export_dialog_open(Shell *shell);
