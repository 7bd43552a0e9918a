#include "device/nvidia/visibility.hpp"

#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace gputally::device::nvidia {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Gpus = std::vector<InstalledGpu>;
using Places = std::vector<std::size_t>;

Gpus node_of(std::size_t count) {
  Gpus gpus;
  for (std::size_t i = 0; i < count; ++i) {
    gpus.push_back({.uuid = fmt::format("GPU-a{:x}f0-1234", i),
                    .name = "A100",
                    .pci_address = fmt::format("0000:{:02x}:00.0", i + 1),
                    .speed = 10});
  }
  return gpus;
}

Places places_of(const Visibility& visible) {
  Places places;
  for (const CudaDevice& device : visible.devices) places.push_back(device.gpu);
  return places;
}

std::string ids_of(const Visibility& visible) {
  std::string ids;
  for (const Warning& warning : visible.warnings) ids += warning.id;
  return ids;
}

Visibility listing(const std::string& list, const Gpus& gpus = node_of(4)) {
  return visible_to_job(gpus, {.cuda_visible_devices = list});
}

TEST(Visibility, ReadsEachFormOfTheList) {
  const std::vector<std::tuple<std::string, Places, std::string>> cases{
      {"2,0", {2, 0}, ""},
      {" 1 , 3,", {1, 3}, ""},
      {"01,+2,3rd", {1, 2, 3}, ""},
      {"GPU-a2f0-1234,GPU-A1,0", {2, 1, 0}, ""},
      // The example in NVIDIA's programming guide.
      {"0,2,-1,1", {0, 2}, ""},
      {"1,4,2", {1}, "visibility-invalid"},
      {"1,,2", {1}, ""},
      {"GPU-a,1", {}, "visibility-invalid"},
      {"GPU-a2f0-12345", {}, "visibility-invalid"},
      {"MIG-a2f0", {}, "visibility-invalid"},
      {"all", {}, "visibility-invalid"},
      {"99999999999999999999999", {}, "visibility-invalid"},
      {"1,GPU-a1", {1, 1}, "visibility-repeated"},
      {"", {}, "gpus-hidden"},
      {"-1", {}, "gpus-hidden"},
      {"NoDevFiles", {}, "gpus-hidden"},
  };
  for (const auto& [list, places, ids] : cases) {
    EXPECT_EQ(places_of(listing(list)), places) << list;
    EXPECT_EQ(ids_of(listing(list)), ids) << list;
  }
}

TEST(Visibility, FindsASliceByEitherOfItsNames) {
  Gpus gpus = node_of(2);
  gpus[1].slices = {{.uuid = "MIG-77aa", .gpu_instance = 1, .compute_instance = 0},
                    {.uuid = "MIG-77bb", .gpu_instance = 5, .compute_instance = 0}};
  const CudaDevice second{.gpu = 1, .slice = 1};
  EXPECT_THAT(listing("MIG-77bb", gpus).devices, ElementsAre(second));
  EXPECT_THAT(listing("MIG-GPU-a1f0-1234/5/0", gpus).devices, ElementsAre(second));
  for (const char* list : {"MIG-77", "MIG-GPU-a1f0-1234/5/1", "MIG-GPU-a0f0-1234/5/0", "MIG-/"})
    EXPECT_THAT(listing(list, gpus).devices, IsEmpty()) << list;
  EXPECT_EQ(ids_of(listing("MIG-77aa,MIG-77bb", gpus)), "");
}

TEST(Visibility, CountsByPciAddressAndSkipsWhatIsForbidden) {
  Gpus gpus = node_of(4);
  std::swap(gpus[0].pci_address, gpus[3].pci_address);
  gpus[1] = {.is_forbidden = true};
  EXPECT_THAT(places_of(listing("0,1,2", gpus)), ElementsAre(3, 2, 0));
}

TEST(Visibility, KeepsTheNumberOfAGpuThatIsBroken) {
  Gpus gpus = node_of(3);
  gpus[1] = {};
  EXPECT_THAT(places_of(listing("2", gpus)), ElementsAre(2));
  EXPECT_EQ(ids_of(listing("2", gpus)), "");
}

TEST(Visibility, PutsTheFastestOfUnlikeGpusFirstAndSaysThatItGuesses) {
  Gpus gpus = node_of(2);
  gpus[0].name = "T400";
  gpus[0].speed = 1;
  EXPECT_THAT(places_of(listing("0", gpus)), ElementsAre(1));
  EXPECT_EQ(ids_of(listing("0", gpus)), "gpu-order-guessed");
  EXPECT_EQ(ids_of(listing("GPU-a0", gpus)), "");

  const Visibility by_bus =
      visible_to_job(gpus, {.cuda_visible_devices = "0", .cuda_device_order = "PCI_BUS_ID"});
  EXPECT_THAT(places_of(by_bus), ElementsAre(0));
  EXPECT_EQ(ids_of(by_bus), "");
}

TEST(Visibility, TakesOnlyWhatSlurmAllocated) {
  const auto job = [](std::size_t reachable, std::optional<std::string> ids,
                      std::optional<std::string> count = std::nullopt) {
    return visible_to_job(node_of(reachable), {.is_slurm_job = true,
                                               .slurm_gpus = std::move(ids),
                                               .slurm_gpus_on_node = std::move(count)});
  };
  EXPECT_THAT(job(8, "5,2").devices,
              ElementsAre(CudaDevice{.ordinal = 2, .gpu = 2}, CudaDevice{.ordinal = 5, .gpu = 5}));
  // In a cgroup, the node's GPUs 1 and 5 are the only two that NVML counts.
  EXPECT_THAT(places_of(job(2, "1,5")), ElementsAre(0, 1));
  EXPECT_THAT(places_of(job(2, std::nullopt, "2")), ElementsAre(0, 1));

  for (const auto& [visible, id] : {std::pair{job(8, std::nullopt), "gpus-not-allocated"},
                                    {job(8, "NoDevFiles"), "gpus-not-allocated"},
                                    {job(8, std::nullopt, "2"), "allocation-unclear"},
                                    {job(4, "1,6"), "allocation-unclear"}}) {
    EXPECT_THAT(visible.devices, IsEmpty());
    EXPECT_EQ(ids_of(visible), id);
  }
}

TEST(Visibility, PrefersCudasListToSlurmsSinceItIsRelativeToTheCgroup) {
  const JobEnvironment task{.cuda_visible_devices = "1", .is_slurm_job = true, .slurm_gpus = "4,5"};
  EXPECT_THAT(places_of(visible_to_job(node_of(2), task)), ElementsAre(1));
}

RC_GTEST_PROP(Visibility, GivesWhatIsListedInAnyFormUpToTheFirstInvalidEntry, ()) {
  const Gpus gpus = node_of(*rc::gen::inRange<std::size_t>(1, 17));
  const auto places = *rc::gen::container<Places>(rc::gen::inRange<std::size_t>(0, gpus.size()));
  std::vector<std::string> entries;
  for (const std::size_t place : places) {
    const std::string by_uuid = gpus[place].uuid.substr(0, *rc::gen::inRange<std::size_t>(6, 14));
    entries.push_back(*rc::gen::arbitrary<bool>() ? by_uuid : std::to_string(place));
  }
  RC_ASSERT(places_of(listing(fmt::to_string(fmt::join(entries, ",")), gpus)) == places);

  const auto valid = *rc::gen::inRange<std::ptrdiff_t>(0, std::ssize(places) + 1);
  entries.insert(entries.begin() + valid, *rc::gen::element<std::string>("-1", "16", "GPU-b", "x"));
  RC_ASSERT(places_of(listing(fmt::to_string(fmt::join(entries, ",")), gpus)) ==
            Places(places.begin(), places.begin() + valid));
}

RC_GTEST_PROP(Visibility, ExplainsWheneverItLeavesNoGpu, (const std::string& list)) {
  const Visibility visible = listing(list);
  RC_ASSERT(!visible.devices.empty() || !visible.warnings.empty());
}

RC_GTEST_PROP(Visibility, ChargesEachGpuToOneOfTheJobsThatShareANode, ()) {
  const Gpus gpus = node_of(8);
  std::vector<std::vector<std::size_t>> allocations(3);
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu)
    allocations[*rc::gen::inRange(0, 3)].push_back(gpu);
  for (const Places& allocation : allocations) {
    const JobEnvironment job{.is_slurm_job = true,
                             .slurm_gpus = fmt::to_string(fmt::join(allocation, ","))};
    RC_ASSERT(places_of(visible_to_job(gpus, job)) == allocation);
  }
}

}  // namespace
}  // namespace gputally::device::nvidia
