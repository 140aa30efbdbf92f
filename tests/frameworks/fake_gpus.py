"""A driver and an NVML that know only which GPUs there are, for child processes."""

import os
import subprocess

SOURCE = """
#include <stdlib.h>
static int initialised;

/* The number at `index` in a variable such as "61,90", or -1. */
static int item(const char* variable, int index) {
  char* text = getenv(variable);
  for (; *text != 0; text += *text == ',') {
    const int value = (int)strtol(text, &text, 10);
    if (index-- == 0) return value;
  }
  return -1;
}
static int installed(int index) { return item("FAKE_GPUS", index); }
static int visible(int index) {
  return installed(getenv("CUDA_VISIBLE_DEVICES") ? item("CUDA_VISIBLE_DEVICES", index) : index);
}
static int count(int (*gpu)(int), int* result) {
  for (*result = 0; gpu(*result) > 0;) ++*result;
  return 0;
}

int is_initialised(void) { return initialised; }
int cuInit(unsigned flags) { initialised = 1; return 0; }
int cuDeviceGetCount(int* result) { return initialised ? count(visible, result) : 3; }
int cuDriverGetVersion(int* version) {
  *version = getenv("FAKE_DRIVER") ? item("FAKE_DRIVER", 0) : 99000;
  return 0;
}
int cuDeviceGetAttribute(int* value, int question, int device) {
  *value = question == 75 ? visible(device) / 10 : visible(device) % 10;
  return 0;
}

int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(int* result) { return count(installed, result); }
int nvmlDeviceGetHandleByIndex_v2(int index, long* device) { *device = index; return 0; }
int nvmlDeviceGetCudaComputeCapability(long device, int* major, int* minor) {
  *major = installed((int)device) / 10;
  *minor = installed((int)device) % 10;
  return 0;
}
"""


def environment_with(installed, visible, folder):
    """Return the variables for a machine with GPUs such as "61,90", and CUDA_VISIBLE_DEVICES."""
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", folder / name]
        subprocess.run(command, input=SOURCE, text=True, check=True)
    variables = {**os.environ, "LD_LIBRARY_PATH": str(folder), "FAKE_GPUS": installed}
    variables.pop("CUDA_VISIBLE_DEVICES", None)
    return variables if visible is None else {**variables, "CUDA_VISIBLE_DEVICES": visible}
