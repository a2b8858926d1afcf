# matchbench on NVIDIA's PyTorch image, with OpenCV and COLMAP built for CUDA.
# See docs/verified.md before you rely on it. From the top of the checkout:
#
#   docker build -f docs/docker/Dockerfile --build-arg CUDA_ARCH=12.0 -t matchbench .
#
# CUDA_ARCH is the GPU's compute capability. See docs/hardware.md, and docs/jetson.md for a Jetson.

ARG BASE=nvcr.io/nvidia/pytorch:26.05-py3
FROM ${BASE}
SHELL ["/bin/bash", "-eo", "pipefail", "-c"]

# COLMAP's libraries. Ubuntu's OpenImageIO wants the last folder to exist.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        git libboost-graph-dev libboost-program-options-dev libboost-system-dev libceres-dev libeigen3-dev \
        libgl-dev libglew-dev libgoogle-glog-dev libmetis-dev libopenimageio-dev libsqlite3-dev libsuitesparse-dev \
        ninja-build openimageio-tools \
    && rm -rf /var/lib/apt/lists/* \
    && mkdir -p /usr/include/opencv4

ARG CUDA_ARCH
# Compilers at a time. Each can take 2 GB.
ARG JOBS=4
ENV CMAKE_BUILD_PARALLEL_LEVEL=${JOBS}
RUN [[ "${CUDA_ARCH:-}" =~ ^[0-9]+\.[0-9]$ ]] || { echo "Give a compute capability: --build-arg CUDA_ARCH=8.7"; exit 1; }

# 4.13 does not compile with CUDA 13.2. The METADATA file tells pip that OpenCV is there, so that it installs
# no plain build over this one, and puts this build's version into every result.
ARG OPENCV=4.14.0
RUN packages="$(python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')" \
    && rm -rf "${packages}"/cv2* "${packages}"/opencv*-info \
    && for name in opencv opencv_contrib; do \
        git clone --depth 1 --branch "${OPENCV}" "https://github.com/opencv/${name}" "/tmp/build/${name}"; \
    done \
    && cmake -S /tmp/build/opencv -B /tmp/build/out -G Ninja -DCMAKE_BUILD_TYPE=Release \
        -DOPENCV_EXTRA_MODULES_PATH=/tmp/build/opencv_contrib/modules \
        -DBUILD_LIST=calib3d,features2d,imgcodecs,imgproc,cudev,cudaarithm,cudafeatures2d,cudaimgproc,python3 \
        -DWITH_CUDA=ON -DCUDA_ARCH_BIN="${CUDA_ARCH}" -DCUDA_ARCH_PTX= -DCMAKE_CXX_STANDARD=17 \
        -DWITH_CUDNN=OFF -DWITH_NVCUVID=OFF -DWITH_NVCUVENC=OFF \
        -DBUILD_TESTS=OFF -DBUILD_PERF_TESTS=OFF -DBUILD_opencv_apps=OFF \
        -DPYTHON3_EXECUTABLE="$(command -v python)" -DOPENCV_PYTHON3_INSTALL_PATH="${packages}" \
    && cmake --build /tmp/build/out --target install \
    && ldconfig \
    && info="${packages}/opencv_python_headless-${OPENCV}+cuda.dist-info" \
    && mkdir "${info}" \
    && printf 'Metadata-Version: 2.1\nName: opencv-python-headless\nVersion: %s+cuda\n' "${OPENCV}" > "${info}/METADATA" \
    && rm -rf /tmp/build

# pycolmap pins its own build tools, which the image's pip constraints would forbid.
ARG COLMAP=4.1.1
RUN git clone --depth 1 --branch "${COLMAP}" https://github.com/colmap/colmap /tmp/build/colmap \
    && cmake -S /tmp/build/colmap -B /tmp/build/out -G Ninja -DCMAKE_BUILD_TYPE=Release \
        -DCUDA_ENABLED=ON -DCMAKE_CUDA_ARCHITECTURES="${CUDA_ARCH/./}" \
        -DGUI_ENABLED=OFF -DONNX_ENABLED=OFF -DCGAL_ENABLED=OFF -DDOWNLOAD_ENABLED=OFF \
    && cmake --build /tmp/build/out --target install \
    && PIP_CONSTRAINT= pip install --no-cache-dir --no-deps /tmp/build/colmap \
        -C cmake.define.GENERATE_STUBS=OFF -C cmake.define.CMAKE_CUDA_ARCHITECTURES="${CUDA_ARCH/./}" \
    && rm -rf /tmp/build

# Our own constraints keep NVIDIA's torch, and the NumPy that it and OpenCV were compiled for. The image's are
# cleared, as some pin an older `packaging` than hatchling needs.
COPY pyproject.toml README.md LICENSE /opt/matchbench/
COPY benchmark /opt/matchbench/benchmark
COPY site_src /opt/matchbench/site_src
COPY templates /opt/matchbench/templates
COPY static /opt/matchbench/static
RUN pip list --format=freeze | grep -iE '^(torch|numpy|opencv-python-headless)==' > /tmp/keep.txt \
    && PIP_CONSTRAINT= pip install --no-cache-dir -c /tmp/keep.txt '/opt/matchbench[learned,cluster]' \
    && python -c 'import cv2, pycolmap, torch; assert hasattr(cv2, "cuda_ORB") and pycolmap.has_cuda and torch.version.cuda'

ARG BASE
ENV MATCHBENCH_IMAGE="${BASE} with OpenCV ${OPENCV} and COLMAP ${COLMAP} for CUDA ${CUDA_ARCH}"
WORKDIR /studies
CMD ["matchbench", "doctor"]
