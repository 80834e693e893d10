#include "bench/topo/topo.h"

int main(int argc, char **argv) {
    return topo_main(argc, argv);
}
