// Which card may touch another's memory. Every two cards can be peers, as on a node of Instinct cards.
#include "device.h"

using namespace gfxhip;

hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) {
    return on_ordinal(device, [&] {
        check_ordinal(peer);
        out(can) = device != peer;
    });
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    return on_ordinal(peer, [&] {
        require(flags == 0);
        require(peer != current_card, hipErrorInvalidDevice);
        require(!(this_card().peers.fetch_or(1 << peer) >> peer & 1), hipErrorPeerAccessAlreadyEnabled);
    });
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
    return on_ordinal(peer, [&] {
        require(peer != current_card, hipErrorInvalidDevice);
        require(this_card().peers.fetch_and(~(1 << peer)) >> peer & 1, hipErrorPeerAccessNotEnabled);
    });
}

hipError_t hipDeviceGetP2PAttribute(int *value, hipDeviceP2PAttr attribute, int from, int to) {
    return on_ordinal(from, [&] {
        check_ordinal(to);
        require(from != to, hipErrorInvalidDevice);
        require(static_cast<unsigned>(attribute) <= hipDevP2PAttrHipArrayAccessSupported);
        out(value) = attribute == hipDevP2PAttrAccessSupported || attribute == hipDevP2PAttrNativeAtomicSupported;
    });
}

hipError_t hipExtGetLinkTypeAndHopCount(int from, int to, uint32_t *type, uint32_t *hops) {
    constexpr uint32_t xgmi = 4; // HSA_AMD_LINK_INFO_TYPE_XGMI
    return on_ordinal(from, [&] {
        check_ordinal(to);
        require(from != to);
        out(type) = xgmi;
        out(hops) = 1;
    });
}
