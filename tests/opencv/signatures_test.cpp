#include "opencv/signatures.hpp"

namespace adapter_test {

void PrintTo(const Signature& signature, std::ostream* out) {  // NOLINT(misc-use-anonymous-namespace)
    *out << signature.name;
}

namespace {

class Signatures : public testing::TestWithParam<std::tuple<pixfuse::Device, Signature>> {
    void SetUp() override { require_as_default(std::get<0>(GetParam())); }
};

std::vector<Signature> all_signatures() {
    std::vector<Signature> all = elementwise_signatures();
    for (const Signature& signature : other_signatures()) all.push_back(signature);
    return all;
}

/// Whole images get new outputs. Views get views as outputs, full of old pixels.
void check(const Signature& signature, int type, int side, bool in_views, cuda::Stream& stream) {
    const cv::Size size(side, side);
    const cv::Mat a = random_mat(size, type, 1, signature.low, signature.high);
    const cv::Mat b = random_mat(size, type, 2, signature.low, signature.high);
    const cv::Mat mask = random_mat(size, CV_8U, 3, -200, 255);
    std::array<cv::Mat, 2> expected;
    std::array<GpuMat, 2> actual;
    signature.theirs(a, b, mask, expected[0], expected[1]);
    if (in_views) {
        for (const int i : {0, 1}) {
            if (expected[i].empty()) continue;
            expected[i] = random_mat(expected[i].size(), expected[i].type(), 4);
            actual[i] = upload_view(expected[i]);
        }
        signature.theirs(a, b, mask, expected[0], expected[1]);
    }
    const auto place = [&](const cv::Mat& host) { return in_views ? upload_view(host) : GpuMat(host); };
    signature.ours(place(a), place(b), place(mask), actual[0], actual[1], stream);
    for (const int i : {0, 1}) {
        if (expected[i].empty()) continue;
        const bool whole = expected[i].depth() <= CV_32S;
        EXPECT_TRUE(
            near(actual[i], expected[i], whole ? signature.integer_tolerance : signature.float_tolerance))
            << "output " << i << " of " << cv::typeToString(type) << " at " << side
            << (in_views ? " in views" : "");
    }
}

TEST_P(Signatures, MatchCpuOpenCv) {
    const Signature& signature = std::get<1>(GetParam());
    cuda::Stream stream;
    for (const int type : signature.types) {
        for (const int side : {128, 113}) {
            check(signature, type, side, false, side == 128 ? stream : cuda::Stream::Null());
            check(signature, type, side, true, side == 113 ? stream : cuda::Stream::Null());
        }
    }
}

INSTANTIATE_TEST_SUITE_P(, Signatures, testing::Combine(backends(), testing::ValuesIn(all_signatures())),
                         [](const auto& test) {
                             return backend_name(std::get<0>(test.param)) + "_" +
                                    std::get<1>(test.param).name;
                         });

}  // namespace
}  // namespace adapter_test
