#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

#if __has_include(<opencv2/video.hpp>)
#include <opencv2/video.hpp>
#endif

// Background subtraction, with the results of OpenCV's CPU classes. A model starts over when the frames' size
// or type, or the number of mixtures, changes. Other settings apply from the next frame on.
//
// OpenCV's versions differ in which of these methods its classes have.
// NOLINTBEGIN(modernize-use-override)
namespace pixfuse::opencv {
namespace detail {

/// The overloads that both models have.
template <class Base>
class Subtractor : public Base {
public:
    virtual void apply(cv::InputArray image, cv::OutputArray fgmask, double learningRate, Stream& stream) = 0;
    void apply(cv::InputArray image, cv::OutputArray fgmask, double learningRate = -1) {
        apply(image, fgmask, learningRate, Stream::Null());
    }
    void apply(cv::InputArray image, cv::InputArray knownForegroundMask, cv::OutputArray fgmask,
               double learningRate, Stream& stream) {
        if (!knownForegroundMask.empty()) refuse("a known foreground is not offered");
        apply(image, fgmask, learningRate, stream);
    }
    void apply(cv::InputArray image, cv::InputArray knownForegroundMask, cv::OutputArray fgmask,
               double learningRate = -1) {
        apply(image, knownForegroundMask, fgmask, learningRate, Stream::Null());
    }

    virtual void getBackgroundImage(cv::OutputArray backgroundImage, Stream& stream) const = 0;
    void getBackgroundImage(cv::OutputArray backgroundImage) const {
        getBackgroundImage(backgroundImage, Stream::Null());
    }
};

#if __has_include(<opencv2/video.hpp>)
using MogBase = Subtractor<cv::BackgroundSubtractor>;
using Mog2Base = Subtractor<cv::BackgroundSubtractorMOG2>;
#else
using MogBase = Subtractor<cv::Algorithm>;
using Mog2Base = MogBase;
#endif

}  // namespace detail

/// Zivkovic's model.
class BackgroundSubtractorMOG2 : public detail::Stateful<rules::Mog2, detail::Mog2Base> {
public:
    using Stateful::apply;
    using Stateful::getBackgroundImage;
    using Stateful::Stateful;

    /// Learns the frame, and marks its foreground. A negative rate is automatic, and one of 1 or more starts
    /// over.
    virtual void apply(cv::InputArray image, cv::OutputArray fgmask, double learningRate, Stream& stream) {
        detail::apply(stream, fgmask, rules::apply_mog2, state(), image, learningRate);
    }
    /// In the frames' type, or empty before the first.
    virtual void getBackgroundImage(cv::OutputArray backgroundImage, Stream& stream) const {
        detail::apply(stream, backgroundImage, rules::background_of_mog2, state());
    }

    virtual void setHistory(int history) { detail::ask(rules::set<&rules::Mog2::history>, state(), history); }
    virtual int getHistory() const { return detail::ask(rules::get<&rules::Mog2::history>, state()); }
    virtual void setVarThreshold(double varThreshold) {
        detail::ask(rules::set<&rules::Mog2::threshold>, state(), varThreshold);
    }
    virtual double getVarThreshold() const {
        return detail::ask(rules::get<&rules::Mog2::threshold>, state());
    }
    virtual void setDetectShadows(bool detectShadows) {
        detail::ask(rules::set<&rules::Mog2::detects_shadows>, state(), detectShadows);
    }
    virtual bool getDetectShadows() const {
        return detail::ask(rules::get<&rules::Mog2::detects_shadows>, state());
    }
    virtual void setShadowValue(int shadowValue) {
        detail::ask(rules::set<&rules::Mog2::shadow_value>, state(), shadowValue);
    }
    virtual int getShadowValue() const {
        return detail::ask(rules::get<&rules::Mog2::shadow_value>, state());
    }
    virtual void setShadowThreshold(double shadowThreshold) {
        detail::ask(rules::set<&rules::Mog2::darkest_shadow>, state(), shadowThreshold);
    }
    virtual double getShadowThreshold() const {
        return detail::ask(rules::get<&rules::Mog2::darkest_shadow>, state());
    }
    virtual void setNMixtures(int nMixtures) {
        detail::ask(rules::set<&rules::Mog2::modes>, state(), nMixtures);
    }
    virtual int getNMixtures() const { return detail::ask(rules::get<&rules::Mog2::modes>, state()); }
    virtual void setBackgroundRatio(double backgroundRatio) {
        detail::ask(rules::set<&rules::Mog2::background_ratio>, state(), backgroundRatio);
    }
    virtual double getBackgroundRatio() const {
        return detail::ask(rules::get<&rules::Mog2::background_ratio>, state());
    }
    virtual void setVarThresholdGen(double varThresholdGen) {
        detail::ask(rules::set<&rules::Mog2::joining_threshold>, state(), varThresholdGen);
    }
    virtual double getVarThresholdGen() const {
        return detail::ask(rules::get<&rules::Mog2::joining_threshold>, state());
    }
    virtual void setVarInit(double varInit) {
        detail::ask(rules::set<&rules::Mog2::first_variance>, state(), varInit);
    }
    virtual double getVarInit() const {
        return detail::ask(rules::get<&rules::Mog2::first_variance>, state());
    }
    virtual void setVarMin(double varMin) {
        detail::ask(rules::set<&rules::Mog2::least_variance>, state(), varMin);
    }
    virtual double getVarMin() const {
        return detail::ask(rules::get<&rules::Mog2::least_variance>, state());
    }
    virtual void setVarMax(double varMax) {
        detail::ask(rules::set<&rules::Mog2::greatest_variance>, state(), varMax);
    }
    virtual double getVarMax() const {
        return detail::ask(rules::get<&rules::Mog2::greatest_variance>, state());
    }
    virtual void setComplexityReductionThreshold(double complexityReductionThreshold) {
        detail::ask(rules::set<&rules::Mog2::pruning>, state(), complexityReductionThreshold);
    }
    virtual double getComplexityReductionThreshold() const {
        return detail::ask(rules::get<&rules::Mog2::pruning>, state());
    }
};

/// A number of 0 or less takes its default.
inline cv::Ptr<BackgroundSubtractorMOG2> createBackgroundSubtractorMOG2(int history = 500,
                                                                        double varThreshold = 16,
                                                                        bool detectShadows = true) {
    return detail::create<BackgroundSubtractorMOG2>(rules::make_mog2, history, varThreshold, detectShadows);
}

/// KaewTraKulPong and Bowden's model.
class BackgroundSubtractorMOG : public detail::Stateful<rules::Mog, detail::MogBase> {
public:
    using Stateful::apply;
    using Stateful::getBackgroundImage;
    using Stateful::Stateful;

    /// Learns the frame, and marks its foreground. A negative rate is automatic, and one of 1 or more starts
    /// over.
    virtual void apply(cv::InputArray image, cv::OutputArray fgmask, double learningRate, Stream& stream) {
        detail::apply(stream, fgmask, rules::apply_mog, state(), image, learningRate);
    }
    /// In the frames' type, or empty before the first.
    virtual void getBackgroundImage(cv::OutputArray backgroundImage, Stream& stream) const {
        detail::apply(stream, backgroundImage, rules::background_of_mog, state());
    }

    virtual void setHistory(int history) { detail::ask(rules::set<&rules::Mog::history>, state(), history); }
    virtual int getHistory() const { return detail::ask(rules::get<&rules::Mog::history>, state()); }
    virtual void setNMixtures(int nMixtures) {
        detail::ask(rules::set<&rules::Mog::modes>, state(), nMixtures);
    }
    virtual int getNMixtures() const { return detail::ask(rules::get<&rules::Mog::modes>, state()); }
    virtual void setBackgroundRatio(double backgroundRatio) {
        detail::ask(rules::set<&rules::Mog::background_ratio>, state(), backgroundRatio);
    }
    virtual double getBackgroundRatio() const {
        return detail::ask(rules::get<&rules::Mog::background_ratio>, state());
    }
    virtual void setNoiseSigma(double noiseSigma) {
        detail::ask(rules::set<&rules::Mog::noise>, state(), noiseSigma);
    }
    virtual double getNoiseSigma() const { return detail::ask(rules::get<&rules::Mog::noise>, state()); }
};

/// A number of 0 or less takes its default, which for the noise is 15.
inline cv::Ptr<BackgroundSubtractorMOG> createBackgroundSubtractorMOG(int history = 200, int nmixtures = 5,
                                                                      double backgroundRatio = 0.7,
                                                                      double noiseSigma = 0) {
    return detail::create<BackgroundSubtractorMOG>(rules::make_mog, history, nmixtures, backgroundRatio,
                                                   noiseSigma);
}

}  // namespace pixfuse::opencv
// NOLINTEND(modernize-use-override)
