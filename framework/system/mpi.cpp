// MPI's default error handler ends the job, so no return code needs checking.

#include <mpi.h>

#include <algorithm>
#include <boost/core/noncopyable.hpp>
#include <cstdint>
#include <stdexcept>
#include <thread>

#include "system/process_group.hpp"

namespace {

class World : public tomnn::host::ProcessGroup, boost::noncopyable {
  public:
    World() {
        int provided = 0;  // the kernels have threads, but only the main one calls MPI
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
        if (provided < MPI_THREAD_FUNNELED) {
            throw std::runtime_error(
                "this MPI does not allow threads; tomnn needs MPI_THREAD_FUNNELED");
        }
        MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
        MPI_Comm_size(MPI_COMM_WORLD, &size_);
        MPI_Comm machine = MPI_COMM_NULL;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
        MPI_Comm_rank(machine, &local_rank_);
        MPI_Comm_size(machine, &local_size_);
        MPI_Comm_free(&machine);
    }
    ~World() override { MPI_Finalize(); }

    int rank() const override { return rank_; }
    int size() const override { return size_; }
    int local_rank() const override { return local_rank_; }
    int local_size() const override { return local_size_; }

    void sum(std::span<float> values) override { sum_as(values, MPI_FLOAT); }
    void sum(std::span<double> values) override { sum_as(values, MPI_DOUBLE); }

    void broadcast(std::string& text, int root) override {
        std::uint64_t size = text.size();
        MPI_Bcast(&size, 1, MPI_UINT64_T, root, MPI_COMM_WORLD);
        text.resize(size);
        MPI_Bcast(text.data(), static_cast<int>(size), MPI_CHAR, root, MPI_COMM_WORLD);
    }

    void wait() override {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        for (int done = 0;
             MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
        }
    }

    void abort(int exit_code) override {
        if (size_ > 1) MPI_Abort(MPI_COMM_WORLD, exit_code);
    }

  private:
    template <class Number>
    static void sum_as(std::span<Number> values, MPI_Datatype type) {
        while (!values.empty()) {  // a count is an int
            const std::size_t count = std::min<std::size_t>(values.size(), 1 << 26);
            MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(count), type, MPI_SUM,
                          MPI_COMM_WORLD);
            values = values.subspan(count);
        }
    }

    int rank_ = 0, size_ = 1, local_rank_ = 0, local_size_ = 1;
};

}  // namespace

extern "C" tomnn::host::ProcessGroup* tomnn_join_mpi() { return new World; }
