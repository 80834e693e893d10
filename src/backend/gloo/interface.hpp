// Where a rank listens for its peers.
#ifndef COLLMARK_GLOO_INTERFACE_HPP
#define COLLMARK_GLOO_INTERFACE_HPP

#include <collmark/backend.h>

#include <string>

namespace collmark {

struct Interface {
    std::string name;
    std::string address; // numeric
    int family;
};

// Collective: it throws at all ranks or at none. Gloo's own choice is the address of the host's
// name, which is often loopback, and Gloo itself does not read GLOO_SOCKET_IFNAME.
Interface choose_interface(const collmark_setup &setup);

} // namespace collmark

#endif
