// Checks the header's promises about the GIL. A call that breaks one hangs or crashes.
#include <Python.h>

#include <ldisr.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define EXPECT(condition) \
    if (!(condition)) std::printf("failed: %s\n", #condition), std::exit(1)

static const ldisr_api *api;
static ldisr_model *model;
static ldisr_warp *warp;
static ldisr_solver *solver;
static const float corners[] = {0, 0, 511, 0, 0, 511};
static std::vector<uint8_t> portrait(512 * 512 * 3);

static void set_up() {
    const int32_t triangle[] = {0, 1, 2};
    const double basis[] = {1, 1, 1};
    ldisr_context *c = api->context_new();
    ldisr_model *missing;
    EXPECT(api->model_load(c, "no such file", &missing) == LDISR_FILE_ERROR);
    EXPECT(!api->model_load(c, nullptr, &model));
    EXPECT(!api->warp_new(c, corners, 3, triangle, 1, 512, 512, &warp));
    EXPECT(!api->solver_new(c, basis, 3, 1, &solver));
    api->context_free(c);
}

static void every_other_call() {
    ldisr_context *c = api->context_new();
    std::vector<uint8_t> pixels(portrait.size());
    std::vector<float> gains(512 * 512, 1), points(2 * api->landmark_count(model));
    ldisr_image image = ldisr_packed_image(portrait.data(), 512, 512, 0, LDISR_RGB, LDISR_UINT8);
    ldisr_image out = ldisr_packed_image(pixels.data(), 512, 512, 0, LDISR_RGB, LDISR_UINT8);
    ldisr_image ratio = ldisr_packed_image(gains.data(), 512, 512, 0, LDISR_GREY, LDISR_FLOAT32);
    ldisr_light light, source;
    ldisr_relight_options options = LDISR_RELIGHT_DEFAULTS;
    const ldisr_face *faces;
    const ldisr_track *tracks;
    ldisr_face face;
    ldisr_tracker *tracker;
    int32_t count;

    EXPECT(!api->light_even(c, &light) && !api->light_from_direction(c, 45, 0, 0.2, &light));
    EXPECT(api->relight(c, model, &out, &light, nullptr, nullptr, nullptr, &out) == LDISR_NO_FACE);
    EXPECT(api->find_faces(c, model, &image, 1, &faces, &count) && *api->message(c));
    EXPECT(!api->find_faces(c, model, &image, 0, &faces, &count) && count == 1);
    EXPECT(!api->fit_landmarks(c, model, &image, faces->box, points.data(), &face));
    EXPECT(!api->estimate_light(c, model, &image, face.landmarks, 2.2f, &source));
    EXPECT(!api->relight(c, model, &image, &light, face.landmarks, &source, &options, &out));
    EXPECT(!api->tracker_new(c, model, nullptr, &tracker));
    for (int i = 0; i < 5; i++)
        EXPECT(!api->tracker_update(c, tracker, &image, NAN, &tracks, &count) && count == 1);
    api->tracker_free(tracker);

    EXPECT(!api->warp_to_reference(c, warp, &image, corners, &out));
    EXPECT(!api->warp_from_reference(c, warp, &out, corners, &out));
    EXPECT(!api->apply_ratio(c, &image, &ratio, &out) && pixels == portrait);
    const double values[] = {1, 2, 6}, zero = 0, one = 1;
    const int32_t order = 0;
    ldisr_matrix row = {values, LDISR_FLOAT64, 1, 3, 24, 8};
    ldisr_kalman *bank;
    double found;
    EXPECT(!api->solve(c, solver, &row, nullptr, &zero, nullptr, &found));
    EXPECT(std::fabs(found - 3) < 1e-4);
    EXPECT(!api->kalman_new(c, 1, &order, &one, &one, &bank) && !api->kalman_reset(c, bank));
    EXPECT(!api->kalman_update(c, bank, &one, 1, 1, &found));
    EXPECT(!api->kalman_predict(c, bank, 1, &found) && found == 1);
    api->kalman_free(bank);
    api->context_free(c);
}

int main() {
    EXPECT(std::fread(portrait.data(), portrait.size(), 1, stdin) == 1);
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    PyConfig_SetBytesString(&config, &config.executable, PYTHON_EXECUTABLE);
    EXPECT(!PyStatus_Exception(Py_InitializeFromConfig(&config)));
    PyConfig_Clear(&config);
    EXPECT((api = ldisr_import()) && api->version == LDISR_API_VERSION);

    // Calls marked GIL, from a thread that Python has never seen.
    PyThreadState *state = PyEval_SaveThread();
    std::thread(set_up).join();
    PyEval_RestoreThread(state);

    // The others, while this thread holds the GIL.
    std::thread first(every_other_call), second(every_other_call);
    first.join();
    second.join();

    api->warp_free(warp);
    api->solver_free(solver);
    EXPECT(Py_FinalizeEx() == 0);
    api->model_free(model);
    std::puts("done");
}
