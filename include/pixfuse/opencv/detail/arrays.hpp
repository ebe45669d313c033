#pragma once

#include <pixfuse/opencv/detail/device_header.hpp>
#include <pixfuse/opencv/detail/pinned_allocator.hpp>

// Not for users: it may change in any release. OpenCV's InputArray and OutputArray, as our images.
namespace pixfuse::opencv::detail {

inline Header* header_in(cv::InputArray array) {
    return array.kind() == cv::_InputArray::CUDA_GPU_MAT ? static_cast<Header*>(array.getObj()) : nullptr;
}

inline Mat native(const cv::Mat& mat) {
    if (mat.dims > 2) refuse("an image has 2 dimensions, not " + std::to_string(mat.dims));
    const Type type = type_of(mat.type());
    if (mat.empty()) return Mat::wrap(nullptr, {}, type);
    const Size size{mat.cols, mat.rows};
    const std::size_t step = mat.rows > 1 ? mat.step[0] : 0;
    if (const Mat* whole = PinnedAllocator::memory_of(mat))
        return rules::alias(*whole, mat.data, size, type, step, Memory::pinned);
    return rules::wrap_host(mat.data, size, type, step, std::make_shared<cv::Mat>(mat));
}

inline Mat image(cv::InputArray array) {
    if (const Header* header = header_in(array)) return native(*header);
    if (array.kind() == cv::_InputArray::NONE) return {};
    if (array.isMatVector() || array.isUMatVector() || array.isGpuMatVector())
        refuse("an image is a list of images");
    return native(array.getMat());
}

/// A plain number, a Scalar, or a Vec or Matx of up to four numbers is a scalar, unless it is like `other`.
inline bool is_scalar(cv::InputArray array, cv::InputArray other) {
    if (!array.isMatx() || array.total() * array.channels() > 4) return false;
    return !other.isMatx() || array.size() != other.size() || array.type() != other.type();
}

inline rules::Operand operand(cv::InputArray array, cv::InputArray other) {
    if (!is_scalar(array, other)) return image(array);
    std::array<double, 4> values{};
    const cv::Mat given = array.getMat();
    const std::size_t count = given.total() * given.channels();
    if (given.depth() == CV_64F) {
        std::copy_n(given.ptr<double>(), count, values.begin());
    } else {
        cv::Mat converted;
        given.convertTo(converted, CV_64F);
        std::copy_n(converted.ptr<double>(), count, values.begin());
    }
    return Scalar(Span<const double>(values.data(), count));
}

/// One output of a call. New memory reaches the caller's array only in commit(), once the call has succeeded.
class Target {
public:
    Target(cv::OutputArray array, const rules::Result& result, const rules::CvStream& queue)
        : array_(array), header_(header_in(array)), output_{&result, {}, false} {
        if (!array.needed()) refuse("an output is noArray()");
        header_ != nullptr ? place_on_device(result, queue) : place_on_host(result);
    }

    const rules::Output& output() const noexcept { return output_; }

    void commit() {
        if (header_ != nullptr) {
            if (adopts_) adopt(*header_, output_.target);
        } else if (array_.isMat()) {
            if (output_.fresh) array_.getMatRef() = *host_;
        } else if (array_.kind() != cv::_InputArray::CUDA_HOST_MEM) {
            host_->copyTo(array_);
        }
    }

private:
    void check_replaceable(const rules::Result& result) const {
        if ((array_.fixedType() && array_.type() != code_of(result.type)) ||
            (array_.fixedSize() && size_of(array_.size()) != result.size)) {
            refuse("the result is " + to_string(result.size) + " of " + to_string(result.type) +
                   ", but the output is " + to_string(size_of(array_.size())) + " of " +
                   to_string(type_of(array_.type())) + " and can't be replaced");
        }
    }

    void place_on_device(const rules::Result& result, const rules::CvStream& queue) {
        const bool packs = result.continuous && !array_.fixedSize();
        if (!(packs ? reshape_to(*header_, result.size, result.type)
                    : matches(*header_, result.size, result.type))) {
            check_replaceable(result);
            output_.fresh = true;
            adopts_ = !allocate_by_custom(*header_, result.size, result.type, packs);
        }
        output_.target = adopts_ ? queue.allocate(result.size, result.type, packs) : native(*header_);
    }

    void place_on_host(const rules::Result& result) {
        const cv::Size size(result.size.width, result.size.height);
        const int type = code_of(result.type);
        output_.fresh = array_.empty() || array_.dims() > 2 || array_.size() != size || array_.type() != type;
        cv::Mat& host = host_.emplace();
        if (array_.kind() == cv::_InputArray::CUDA_HOST_MEM) {
            array_.create(size, type);
            host = array_.getMat();
        } else if (output_.fresh) {
            if (array_.isMat() || array_.isUMat()) check_replaceable(result);
            if (array_.isMat()) host.allocator = array_.getMatRef().allocator;
            host.create(size, type);
        } else if (array_.isUMat()) {
            array_.copyTo(host);
        } else {
            host = array_.getMat();
        }
        output_.target = native(host);
    }

    const cv::_OutputArray& array_;
    Header* header_;
    rules::Output output_;
    bool adopts_ = false;
    std::optional<cv::Mat> host_;  // NOLINT(*-optional-access): place_on_host always makes it
};

inline void write(const rules::CvStream& queue, cv::OutputArray array, const rules::Result& result) {
    Target target(array, result, queue);
    queue.write({&target.output(), 1});
    target.commit();
}

/// Several outputs in one pass.
inline void write_all(const rules::CvStream& queue, Span<const cv::_OutputArray> arrays,
                      Span<const rules::Result> results, const rules::CallName* call = nullptr) {
    std::vector<Target> targets;
    std::vector<rules::Output> outputs;
    targets.reserve(results.size());
    outputs.reserve(results.size());
    for (std::size_t i = 0; i < results.size(); ++i)
        outputs.push_back(targets.emplace_back(arrays[i], results[i], queue).output());
    call != nullptr ? queue.write_all(outputs, *call) : queue.write(outputs);
    for (Target& target : targets) target.commit();
}

}  // namespace pixfuse::opencv::detail
