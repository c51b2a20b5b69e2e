#include "jobs/inputs/input.hpp"
#include "jobs/streams/container_sources.hpp"

namespace simeck {
namespace {

/// A part of another container's plaintext, which never reaches a disk.
class ContainerInput : public Input {
public:
    ContainerInput(const Job& job, const EncryptRequest& request, SharedContainer& container,
                   const OnRoot<Subtree>& part)
        : Input(job, request, {.paths = {container.path()}, .is_tree = container.header().is_tree}),
          container_(container),
          ranges_(part.decide(job.world, [](const Subtree& own) { return own.ranges; })) {
        scan_.visit([&](Scan& scan) {
            scan.tree = std::move(part.get()->tree);
            scan.tree.require_index_fits();
        });
    }

    /// It may be opened again, since a comparison that ends early leaves reads pending.
    void open() override {
        job_.on_file_ranks(path_, [&](Team team) {
            source_.emplace(container_.store(), ranges_, team.threads,
                            job_.caching(ranges_.bytes()));
        });
    }

    Source* source() override { return source_ ? &*source_ : nullptr; }
    std::optional<uint64_t> size(const Scan& /*scan*/) const override { return ranges_.bytes(); }

    Digest fingerprint(const Scan& scan) const override {
        Sha256 hash;
        container_.add_part_to(hash, ranges_);
        hash.add(tree_fingerprint(scan.tree));
        return hash.finish();
    }

    bool is_held_by(SharedContainer& finished, Summary& summary) override {
        scan_.visit([&](const Scan& scan) {
            if (finished.header().data_bytes != ranges_.bytes() ||
                !finished.store().has_index_of(scan.tree))
                throw other_format_error();
        });
        open();
        const bool is_same = !compare_bytes(finished, summary);
        finished.check_structure(path_);
        return job_.world.decide([&] { return is_same && !finished.damage().any(); });
    }

private:
    SharedContainer& container_;
    RangeMap ranges_;
    std::optional<ContainerSource> source_;
};

}  // namespace

std::unique_ptr<Input> container_input(const Job& job, const EncryptRequest& request,
                                       SharedContainer& container, const OnRoot<Subtree>& part) {
    return std::make_unique<ContainerInput>(job, request, container, part);
}

}  // namespace simeck
