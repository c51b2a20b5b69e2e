#pragma once

#include "container/repair/mend.hpp"
#include "container/repair/roll_call.hpp"
#include "system/output.hpp"

namespace simeck {

/// The leader's part in a repair: it opens the copies, judges them, and makes and names the files.
class RepairPlan {
public:
    struct Mode {
        bool is_in_place = false;
        bool writes = false;
    };
    /// It writes nothing yet. Throws where the copies differ, or no repair could come of it.
    RepairPlan(const std::string& container, const std::vector<std::string>& copies, Mode mode,
               Reporter& reporter);
    /// Removes the drafts that are left.
    ~RepairPlan();
    RepairPlan(const RepairPlan&) = delete;
    RepairPlan& operator=(const RepairPlan&) = delete;

    [[nodiscard]] const MendPlan& plan() const { return plan_; }
    [[nodiscard]] const RollCall& call() const { return target_.call; }

    /// Holds the container against every other repair and rekey.
    const Claim& claim(bool many_hosts, Reporter& reporter);
    /// Gives the volumes their own names, and starts a draft of each missing file.
    void begin_in_place(Reporter& reporter);
    /// Makes empty files for a copy, which becomes the target.
    void begin_copy(const PendingOutput& output);
    /// Gives each draft that came out whole its name, and syncs the names.
    void end(const MendReport& report);

private:
    void add_copy(const std::string& path, Reporter& reporter);
    void require_older_parts_in_place() const;
    void require_enough_bytes() const;
    void make_blank_structure(const std::string& folder);

    CalledContainer target_;
    std::vector<CalledContainer> others_;
    MendPlan plan_;
    std::optional<Claim> claim_;
    /// Where each file that was missing grows.
    std::map<FileId, std::string> drafts_;
};

}  // namespace simeck
