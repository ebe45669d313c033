#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

// Optical flow, with the results of OpenCV's CPU functions. No call waits, and one object may serve several
// streams and threads at once.
namespace pixfuse::opencv {

class DenseOpticalFlow : public cv::Algorithm {
public:
    virtual void calc(cv::InputArray I0, cv::InputArray I1, cv::InputOutputArray flow,
                      Stream& stream = Stream::Null()) = 0;
};

class SparseOpticalFlow : public cv::Algorithm {
public:
    virtual void calc(cv::InputArray prevImg, cv::InputArray nextImg, cv::InputArray prevPts,
                      cv::InputOutputArray nextPts, cv::OutputArray status,
                      cv::OutputArray err = cv::noArray(), Stream& stream = Stream::Null()) = 0;
};

/// As OpenCV's calcOpticalFlowFarneback.
class FarnebackOpticalFlow : public detail::Stateful<rules::Farneback, DenseOpticalFlow> {
public:
    using Stateful::Stateful;

    /// The flags are OPTFLOW_USE_INITIAL_FLOW and OPTFLOW_FARNEBACK_GAUSSIAN.
    static cv::Ptr<FarnebackOpticalFlow> create(int numLevels = 5, double pyrScale = 0.5,
                                                bool fastPyramids = false, int winSize = 13,
                                                int numIters = 10, int polyN = 5, double polySigma = 1.1,
                                                int flags = 0) {
        return detail::create<FarnebackOpticalFlow>(rules::make_farneback, numLevels, pyrScale, fastPyramids,
                                                    winSize, numIters, polyN, polySigma, flags);
    }

    /// 32FC2: how far each pixel of I0 has moved. `flow` is read only if the object is set to use an initial
    /// flow.
    void calc(cv::InputArray I0, cv::InputArray I1, cv::InputOutputArray flow,
              Stream& stream = Stream::Null()) override {
        detail::apply(stream, flow, rules::flow_by_farneback, state(), I0, I1, flow);
    }

    virtual void setNumLevels(int numLevels) {
        detail::ask(rules::set<&rules::Farneback::levels>, state(), numLevels);
    }
    virtual int getNumLevels() const { return detail::ask(rules::get<&rules::Farneback::levels>, state()); }
    virtual void setPyrScale(double pyrScale) {
        detail::ask(rules::set<&rules::Farneback::scale>, state(), pyrScale);
    }
    virtual double getPyrScale() const { return detail::ask(rules::get<&rules::Farneback::scale>, state()); }
    virtual void setFastPyramids(bool fastPyramids) {
        detail::ask(rules::set<&rules::Farneback::halving>, state(), fastPyramids);
    }
    virtual bool getFastPyramids() const {
        return detail::ask(rules::get<&rules::Farneback::halving>, state());
    }
    virtual void setWinSize(int winSize) {
        detail::ask(rules::set<&rules::Farneback::window>, state(), winSize);
    }
    virtual int getWinSize() const { return detail::ask(rules::get<&rules::Farneback::window>, state()); }
    virtual void setNumIters(int numIters) {
        detail::ask(rules::set<&rules::Farneback::iterations>, state(), numIters);
    }
    virtual int getNumIters() const {
        return detail::ask(rules::get<&rules::Farneback::iterations>, state());
    }
    virtual void setPolyN(int polyN) { detail::ask(rules::set<&rules::Farneback::radius>, state(), polyN); }
    virtual int getPolyN() const { return detail::ask(rules::get<&rules::Farneback::radius>, state()); }
    virtual void setPolySigma(double polySigma) {
        detail::ask(rules::set<&rules::Farneback::sigma>, state(), polySigma);
    }
    virtual double getPolySigma() const { return detail::ask(rules::get<&rules::Farneback::sigma>, state()); }
    virtual void setFlags(int flags) { detail::ask(rules::set<&rules::Farneback::flags>, state(), flags); }
    virtual int getFlags() const { return detail::ask(rules::get<&rules::Farneback::flags>, state()); }
};

// NOLINTBEGIN(readability-identifier-naming): the name is cv::cuda's.
/// As OpenCV's DualTVL1OpticalFlow without its median filter. Floats count as 0 to 1.
class OpticalFlowDual_TVL1 : public detail::Stateful<rules::TvL1, DenseOpticalFlow> {
public:
    using Stateful::Stateful;

    /// nscales counts the frames themselves too.
    static cv::Ptr<OpticalFlowDual_TVL1> create(double tau = 0.25, double lambda_ = 0.15, double theta = 0.3,
                                                int nscales = 5, int warps = 5, double epsilon = 0.01,
                                                int iterations = 300, double scaleStep = 0.8,
                                                double gamma = 0.0, bool useInitialFlow = false) {
        return detail::create<OpticalFlowDual_TVL1>(rules::make_tv_l1, tau, lambda_, theta, nscales, warps,
                                                    epsilon, iterations, scaleStep, gamma, useInitialFlow);
    }

    /// 32FC2: how far each pixel of I0 has moved. `flow` is read only if the object is set to use an initial
    /// flow.
    void calc(cv::InputArray I0, cv::InputArray I1, cv::InputOutputArray flow,
              Stream& stream = Stream::Null()) override {
        detail::apply(stream, flow, rules::flow_by_tv_l1, state(), I0, I1, flow);
    }

    virtual void setTau(double tau) { detail::ask(rules::set<&rules::TvL1::time_step>, state(), tau); }
    virtual double getTau() const { return detail::ask(rules::get<&rules::TvL1::time_step>, state()); }
    virtual void setLambda(double lambda_) {
        detail::ask(rules::set<&rules::TvL1::data_weight>, state(), lambda_);
    }
    virtual double getLambda() const { return detail::ask(rules::get<&rules::TvL1::data_weight>, state()); }
    virtual void setTheta(double theta) { detail::ask(rules::set<&rules::TvL1::coupling>, state(), theta); }
    virtual double getTheta() const { return detail::ask(rules::get<&rules::TvL1::coupling>, state()); }
    virtual void setNumScales(int numScales) {
        detail::ask(rules::set<&rules::TvL1::scales>, state(), numScales);
    }
    virtual int getNumScales() const { return detail::ask(rules::get<&rules::TvL1::scales>, state()); }
    virtual void setNumWarps(int numWarps) {
        detail::ask(rules::set<&rules::TvL1::warps>, state(), numWarps);
    }
    virtual int getNumWarps() const { return detail::ask(rules::get<&rules::TvL1::warps>, state()); }
    virtual void setEpsilon(double epsilon) {
        detail::ask(rules::set<&rules::TvL1::tolerance>, state(), epsilon);
    }
    virtual double getEpsilon() const { return detail::ask(rules::get<&rules::TvL1::tolerance>, state()); }
    virtual void setNumIterations(int numIterations) {
        detail::ask(rules::set<&rules::TvL1::iterations>, state(), numIterations);
    }
    virtual int getNumIterations() const {
        return detail::ask(rules::get<&rules::TvL1::iterations>, state());
    }
    virtual void setScaleStep(double scaleStep) {
        detail::ask(rules::set<&rules::TvL1::scale>, state(), scaleStep);
    }
    virtual double getScaleStep() const { return detail::ask(rules::get<&rules::TvL1::scale>, state()); }
    virtual void setGamma(double gamma) { detail::ask(rules::set<&rules::TvL1::lighting>, state(), gamma); }
    virtual double getGamma() const { return detail::ask(rules::get<&rules::TvL1::lighting>, state()); }
    virtual void setUseInitialFlow(bool useInitialFlow) {
        detail::ask(rules::set<&rules::TvL1::uses_guess>, state(), useInitialFlow);
    }
    virtual bool getUseInitialFlow() const {
        return detail::ask(rules::get<&rules::TvL1::uses_guess>, state());
    }
};
// NOLINTEND(readability-identifier-naming)

/// It tracks every pixel as SparsePyrLKOpticalFlow does a point. One that is lost keeps the coarser level's
/// flow.
class DensePyrLKOpticalFlow : public detail::Stateful<rules::DenseLk, DenseOpticalFlow> {
public:
    using Stateful::Stateful;

    /// maxLevel counts the levels above the frames themselves.
    static cv::Ptr<DensePyrLKOpticalFlow> create(cv::Size winSize = {13, 13}, int maxLevel = 3,
                                                 int iters = 30, bool useInitialFlow = false) {
        return detail::create<DensePyrLKOpticalFlow>(rules::make_dense_lk, winSize, maxLevel, iters,
                                                     useInitialFlow);
    }

    /// 32FC2: how far each pixel of I0 has moved. `flow` is read only if the object is set to use an initial
    /// flow.
    void calc(cv::InputArray I0, cv::InputArray I1, cv::InputOutputArray flow,
              Stream& stream = Stream::Null()) override {
        detail::apply(stream, flow, rules::flow_by_lk, state(), I0, I1, flow);
    }

    virtual void setWinSize(cv::Size winSize) {
        detail::ask(rules::set<&rules::DenseLk::window>, state(), winSize);
    }
    virtual cv::Size getWinSize() const { return detail::ask(rules::get<&rules::DenseLk::window>, state()); }
    virtual void setMaxLevel(int maxLevel) {
        detail::ask(rules::set<&rules::DenseLk::levels>, state(), maxLevel);
    }
    virtual int getMaxLevel() const { return detail::ask(rules::get<&rules::DenseLk::levels>, state()); }
    virtual void setNumIters(int numIters) {
        detail::ask(rules::set<&rules::DenseLk::iterations>, state(), numIters);
    }
    virtual int getNumIters() const { return detail::ask(rules::get<&rules::DenseLk::iterations>, state()); }
    virtual void setUseInitialFlow(bool useInitialFlow) {
        detail::ask(rules::set<&rules::DenseLk::uses_guess>, state(), useInitialFlow);
    }
    virtual bool getUseInitialFlow() const {
        return detail::ask(rules::get<&rules::DenseLk::uses_guess>, state());
    }
};

/// As OpenCV's calcOpticalFlowPyrLK.
/// @bound_by_hand
class SparsePyrLKOpticalFlow : public detail::Stateful<rules::SparseLk, SparseOpticalFlow> {
public:
    using Stateful::Stateful;

    /// maxLevel counts the levels above the frames themselves.
    static cv::Ptr<SparsePyrLKOpticalFlow> create(cv::Size winSize = {21, 21}, int maxLevel = 3,
                                                  int iters = 30, bool useInitialFlow = false) {
        return detail::create<SparsePyrLKOpticalFlow>(rules::make_sparse_lk, winSize, maxLevel, iters,
                                                      useInitialFlow);
    }

    /// The outputs have the size of prevPts. A status is 1 for a point that was found.
    void calc(cv::InputArray prevImg, cv::InputArray nextImg, cv::InputArray prevPts,
              cv::InputOutputArray nextPts, cv::OutputArray status, cv::OutputArray err = cv::noArray(),
              Stream& stream = Stream::Null()) override {
        const std::vector<rules::Result> results =
            detail::ask(rules::track, state(), prevImg, nextImg, prevPts, nextPts);
        detail::guarded([&] {
            detail::write_all(detail::Access::queue(stream),
                              std::array<cv::_OutputArray, 3>{nextPts, status, err},
                              {results.data(), err.needed() ? 3U : 2U});
        });
    }

    virtual void setWinSize(cv::Size winSize) {
        detail::ask(rules::set<&rules::SparseLk::window>, state(), winSize);
    }
    virtual cv::Size getWinSize() const { return detail::ask(rules::get<&rules::SparseLk::window>, state()); }
    virtual void setMaxLevel(int maxLevel) {
        detail::ask(rules::set<&rules::SparseLk::levels>, state(), maxLevel);
    }
    virtual int getMaxLevel() const { return detail::ask(rules::get<&rules::SparseLk::levels>, state()); }
    virtual void setNumIters(int numIters) {
        detail::ask(rules::set<&rules::SparseLk::iterations>, state(), numIters);
    }
    virtual int getNumIters() const { return detail::ask(rules::get<&rules::SparseLk::iterations>, state()); }
    virtual void setUseInitialFlow(bool useInitialFlow) {
        detail::ask(rules::set<&rules::SparseLk::uses_guess>, state(), useInitialFlow);
    }
    virtual bool getUseInitialFlow() const {
        return detail::ask(rules::get<&rules::SparseLk::uses_guess>, state());
    }
};

}  // namespace pixfuse::opencv
