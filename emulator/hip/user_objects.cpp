// Objects of the program's that a graph keeps alive.
#include "device.h"
#include "graphs.h"

namespace gfxhip {
namespace {

// The program's references. A graph's are in its `memory`.
struct UserObject {
    std::weak_ptr<void> object;
    std::vector<std::shared_ptr<void>> references;
};

struct UserObjects {
    std::mutex mutex;
    Handles<hipUserObject_t, std::shared_ptr<UserObject>, hipErrorInvalidValue> handles;
};

UserObjects &user_objects() {
    static auto *all = new UserObjects;
    return *all;
}

hipError_t with_object(hipUserObject_t handle, unsigned count,
                       llvm::function_ref<void(UserObject &, const std::shared_ptr<void> &)> body) {
    return on_device([&] {
        std::shared_ptr<UserObject> user = user_objects().handles.get(handle);
        std::shared_ptr<void> object = user->object.lock(); // so that its destructor runs after the lock is given up
        require(object && count > 0);
        std::lock_guard lock(user_objects().mutex);
        body(*user, object);
    });
}

void give_up(UserObject &user, unsigned count) {
    require(count <= user.references.size());
    user.references.resize(user.references.size() - count);
}

} // namespace
} // namespace gfxhip

using namespace gfxhip;

hipError_t hipUserObjectCreate(hipUserObject_t *handle, void *data, hipHostFn_t destroy, unsigned count,
                               unsigned flags) {
    return on_device([&] {
        require(handle && destroy && count > 0 && flags == hipUserObjectNoDestructorSync);
        auto user = std::make_shared<UserObject>();
        *handle = user_objects().handles.create(user);
        std::shared_ptr<void> object(*handle, [=](hipUserObject_t own) {
            user_objects().handles.destroy(own);
            destroy(data);
        });
        *user = {object, std::vector(count, object)};
    });
}

hipError_t hipUserObjectRetain(hipUserObject_t handle, unsigned count) {
    return with_object(handle, count, [&](UserObject &user, const std::shared_ptr<void> &object) {
        user.references.insert(user.references.end(), count, object);
    });
}

hipError_t hipUserObjectRelease(hipUserObject_t handle, unsigned count) {
    return with_object(handle, count, [&](UserObject &user, const std::shared_ptr<void> &) { give_up(user, count); });
}

hipError_t hipGraphRetainUserObject(hipGraph_t graph, hipUserObject_t handle, unsigned count, unsigned flags) {
    return with_object(handle, count, [&](UserObject &user, const std::shared_ptr<void> &object) {
        std::vector<std::shared_ptr<void>> &kept = graphs().graphs.get(graph)->memory;
        require(flags == 0 || flags == hipGraphUserObjectMove);
        if (flags == hipGraphUserObjectMove)
            give_up(user, count);
        kept.insert(kept.end(), count, object);
    });
}

hipError_t hipGraphReleaseUserObject(hipGraph_t graph, hipUserObject_t handle, unsigned count) {
    return with_object(handle, count, [&](UserObject &, const std::shared_ptr<void> &object) {
        std::erase_if(graphs().graphs.get(graph)->memory,
                      [&](const std::shared_ptr<void> &kept) { return kept == object && count > 0 && count--; });
    });
}
