#!/usr/bin/env bash
# Starts install.py. Outside GitHub's own images, setup-python's Python cannot find its library.
if [ -n "$PYTHON" ]; then
    export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
exec "${PYTHON:-python3}" -I "$GITHUB_ACTION_PATH/install.py" "$@"
