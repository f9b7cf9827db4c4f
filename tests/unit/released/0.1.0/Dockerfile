# app, exported by gfxforge. In the folder of this file:
#   gfxforge pack app --output app.tar
#   docker build --tag app --file THIS_FILE .
#   docker run --device /dev/kfd --device /dev/dri --ipc host app python train.py
FROM ubuntu:24.04 AS unpack
ADD app.tar /opt/env/
# The first command fails if the archive was not packed from this lock.
RUN grep -q def5a4d5e4741b460e47854bc8785e2c8f2b50162df0786d9c37cf3f676b6ab9 /opt/env/conda-meta/gfxforge \
    && /opt/env/bin/python3.12 -I -S /opt/env/bin/gfx-relocate

FROM ubuntu:24.04
COPY --from=unpack /opt/env /opt/env
ENV CONDA_PREFIX=/opt/env \
    PATH=/opt/env/bin:$PATH \
    PYTHONNOUSERSITE=1
LABEL gfxforge.env="app" \
    gfxforge.variant="*/*/*" \
    gfxforge.pins="def5a4d5e4741b460e47854bc8785e2c8f2b50162df0786d9c37cf3f676b6ab9" \
    gfxforge.python="3.12"
ENTRYPOINT ["/bin/bash", "-c", ". /opt/env/bin/gfx-activate && exec \"$@\"", "bash"]
CMD ["python3.12"]
