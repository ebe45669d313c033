"""What is known of OpenCV's CUDA modules."""

# pixfuse/opencv.hpp stands for these.
REPLACED_HEADERS = {
    f"opencv2/{name}.hpp"
    for name in """core/cuda core/cuda_stream_accessor cudaarithm cudabgsegm cudafeatures2d cudafilters
    cudaimgproc cudaoptflow cudastereo cudawarping""".split()
}

# The names that no other part of OpenCV has, so that they are cv::cuda's even where nothing qualifies them.
DISTINCT_NAMES = set(
    """BackgroundSubtractorMOG BroxOpticalFlow CannyEdgeDetector CornernessCriteria CornersDetector
    DensePyrLKOpticalFlow DisparityBilateralFilter Feature2DAsync GpuMatND HOG HoughCirclesDetector
    HoughLinesDetector HoughSegmentDetector NvidiaHWOpticalFlow NvidiaOpticalFlow_1_0
    NvidiaOpticalFlow_2_0 OpticalFlowDual_TVL1 StereoBeliefPropagation StereoConstantSpaceBP
    StereoSGM TemplateMatching alphaComp buildWarpAffineMaps buildWarpPerspectiveMaps
    convertSpatialMoments createBoxMaxFilter createBoxMinFilter createCannyEdgeDetector
    createColumnSumFilter createDisparityBilateralFilter createGoodFeaturesToTrackDetector
    createHarrisCorner createHoughCirclesDetector createHoughLinesDetector
    createHoughSegmentDetector createLaplacianFilter createLinearFilter createMedianFilter
    createMinEigenValCorner createMorphologyFilter createRowSumFilter createStereoBM
    createStereoBeliefPropagation createStereoConstantSpaceBP createStereoSGM createTemplateMatching
    drawColorDisp evenLevels gammaCorrection histEven histRange meanShiftFiltering meanShiftProc
    meanShiftSegmentation nonLocalMeans numMoments spatialMoments""".split()
)

# The rest of cv::cuda's algorithms. With the above, they tell `cuda::remap` from libcu++'s `cuda::atomic`.
SHARED_NAMES = set(
    """BackgroundSubtractorMOG2 CLAHE CascadeClassifier DenseOpticalFlow DescriptorMatcher
    FarnebackOpticalFlow FastFeatureDetector ORB SparseOpticalFlow SparsePyrLKOpticalFlow StereoBM
    bilateralFilter blendLinear calcHist connectedComponents createBackgroundSubtractorMOG
    createBackgroundSubtractorMOG2 createCLAHE createGeneralizedHoughBallard
    createGeneralizedHoughGuil demosaicing equalizeHist fastNlMeansDenoising
    fastNlMeansDenoisingColored moments pyrDown pyrUp remap reprojectImageTo3D rotate warpAffine
    warpPerspective""".split()
)
