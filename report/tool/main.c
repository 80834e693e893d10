#include "report/tool/command.h"

extern const struct command summary_command __attribute__((weak)),
    html_command __attribute__((weak)), compare_command __attribute__((weak)),
    import_command __attribute__((weak)), diagnose_command __attribute__((weak));

int main(int argc, char **argv) {
    const struct command *const all[] = {&summary_command, &html_command, &compare_command,
                                         &import_command, &diagnose_command};
    const struct command *commands[COUNT_OF(all) + 1] = {0};
    for (size_t i = 0, count = 0; i < COUNT_OF(all); i++)
        if (all[i])
            commands[count++] = all[i];
    return command_main(commands, argc, argv);
}
