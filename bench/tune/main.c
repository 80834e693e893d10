#include "bench/tune/tune.h"

int main(int argc, char **argv) {
    return program_main(tune_program(), argc, argv);
}
