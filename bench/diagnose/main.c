#include "bench/diagnose/diagnose.h"

int main(int argc, char **argv) {
    return diagnose_main(argc, argv);
}
