"""The constants that cv2 has at its top level, for programs without it."""

from ._types import make_type as _make_type

CV_MAKETYPE = _make_type
CV_8U, CV_8S, CV_16U, CV_16S, CV_32S, CV_32F, CV_64F, CV_16F = range(8)
CV_8UC1, CV_8UC2, CV_8UC3, CV_8UC4 = (_make_type(CV_8U, n) for n in range(1, 5))
CV_8SC1, CV_8SC2, CV_8SC3, CV_8SC4 = (_make_type(CV_8S, n) for n in range(1, 5))
CV_16UC1, CV_16UC2, CV_16UC3, CV_16UC4 = (_make_type(CV_16U, n) for n in range(1, 5))
CV_16SC1, CV_16SC2, CV_16SC3, CV_16SC4 = (_make_type(CV_16S, n) for n in range(1, 5))
CV_32SC1, CV_32SC2, CV_32SC3, CV_32SC4 = (_make_type(CV_32S, n) for n in range(1, 5))
CV_32FC1, CV_32FC2, CV_32FC3, CV_32FC4 = (_make_type(CV_32F, n) for n in range(1, 5))
CV_64FC1, CV_64FC2, CV_64FC3, CV_64FC4 = (_make_type(CV_64F, n) for n in range(1, 5))
CV_16FC1, CV_16FC2, CV_16FC3, CV_16FC4 = (_make_type(CV_16F, n) for n in range(1, 5))

BORDER_CONSTANT, BORDER_REPLICATE, BORDER_REFLECT, BORDER_WRAP, BORDER_REFLECT_101 = range(5)
BORDER_DEFAULT, BORDER_REFLECT101, BORDER_ISOLATED = 4, 4, 16
CMP_EQ, CMP_GT, CMP_GE, CMP_LT, CMP_LE, CMP_NE = range(6)
DFT_INVERSE, DFT_SCALE, DFT_ROWS = 1, 2, 4
DFT_COMPLEX_OUTPUT, DFT_REAL_OUTPUT, DFT_COMPLEX_INPUT = 16, 32, 64
GEMM_1_T, GEMM_2_T, GEMM_3_T = 1, 2, 4
NORM_INF, NORM_L1, NORM_L2, NORM_L2SQR, NORM_HAMMING, NORM_HAMMING2 = 1, 2, 4, 5, 6, 7
NORM_RELATIVE, NORM_MINMAX = 8, 32
REDUCE_SUM, REDUCE_AVG, REDUCE_MAX, REDUCE_MIN, REDUCE_SUM2 = range(5)
THRESH_BINARY, THRESH_BINARY_INV, THRESH_TRUNC, THRESH_TOZERO, THRESH_TOZERO_INV = range(5)
THRESH_OTSU, THRESH_TRIANGLE = 8, 16
