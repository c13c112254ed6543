"""`cmake` blocks: each is the CMakeLists.txt of a project that builds app.c into `app`."""

import shutil

from .blocks import Block
from .workspace import Workspace


def run_cmake(workspace: Workspace, blocks: list[Block]) -> None:
    commit = workspace.run(["git", "rev-parse", "HEAD"], workspace.checkout).strip()
    options = [
        f"-DCMAKE_PREFIX_PATH={workspace.prefix}",
        f"-DDROPJIT_REPOSITORY=file://{workspace.checkout}",
        f"-DDROPJIT_COMMIT={commit}",
        # A unity build only saves time.
        "-DCMAKE_UNITY_BUILD=ON",
        "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0",
    ]
    for block in blocks:
        project = workspace.new_folder()
        (project / "CMakeLists.txt").write_text(block.text)
        shutil.copy(workspace.checkout / "examples/plain_c.c", project / "app.c")
        workspace.run(["cmake", "-B", "build", *options], project)
        workspace.run(["cmake", "--build", "build"], project)
        workspace.run(["build/app"], project)
