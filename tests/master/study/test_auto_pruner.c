// `pruner: auto`, pausing, search.steps and search.cost, on curves that the tests make up.
#include "common/base/json.h"
#include "common/base/text.h"
#include "master/study/stop.h"
#include "tests/master/store/staged_search.h"

#include <math.h>
#include <stdlib.h>

enum { EPOCHS = 30, MAX_TRIALS = 400 };

#define X_AND_Y                                                                                    \
    "'x': {'type': 'float', 'low': 0, 'high': 1}, 'y': {'type': 'float', 'low': 0, 'high': 1}"
#define SEARCH_IN(space, members)                                                                  \
    "'space': {" space "}, 'objectives': {'loss': 'minimize'}, 'search': {" members "}"
#define SEARCH(members) SEARCH_IN(X_AND_Y, members)
#define RESUMES "'model': {'type': 'function', 'resumes': true}, "

typedef void CurveFunction(double x, double y, int step, Metrics *metrics);

typedef struct {
    double x, y;
    int epochs, reached, attempts;
    TrialState state;
} TrainedTrial;

typedef struct {
    TrainedTrial trials[MAX_TRIALS + 1]; // by number
    int count, steps;
} Trainings;

static double bowl(double x, double y) {
    return fabs(x - 0.3) + fabs(y - 0.6);
}

static void parallel_curves(double x, double y, int step, Metrics *metrics) {
    metrics_set(metrics, "loss", bowl(x, y) + 1.0 / step);
    metrics_set(metrics, "size", x + 1.0 / step);
    metrics_set(metrics, "price", step * pow(100, y));
}

// Until step 10 the best configurations look the worst.
static void crossing_curves(double x, double y, int step, Metrics *metrics) {
    metrics_set(metrics, "loss", step < 10 ? 3 - bowl(x, y) : bowl(x, y));
}

static void run_attempt(Study *study, TrialAttempt *attempt, CurveFunction *curve, Trainings *all) {
    assert_in_range(attempt->trial, 1, MAX_TRIALS);
    all->count = attempt->trial > all->count ? attempt->trial : all->count;
    TrainedTrial *trial = &all->trials[attempt->trial];
    cJSON *parameters = study_parameters(study, attempt);
    const cJSON *epochs = json_get(parameters, "epochs");
    trial->x = cJSON_GetNumberValue(json_get(parameters, "x"));
    trial->y = cJSON_GetNumberValue(json_get(parameters, "y"));
    trial->epochs = epochs ? epochs->valueint : EPOCHS;
    trial->attempts++;
    cJSON_Delete(parameters);
    Metrics metrics = {0};
    for (bool stopped = false; !stopped && trial->reached < trial->epochs; all->steps++) {
        curve(trial->x, trial->y, ++trial->reached, &metrics);
        metrics_set(&metrics, "seconds", trial->reached);
        stopped = study_report_step(study, attempt, trial->reached, &metrics);
    }
    AttemptResult result = {.metrics = &metrics};
    if (attempt->is_pausing) {
        study_tell_interrupted(study, attempt, &result, NULL);
        trial->state = TRIAL_INTERRUPTED;
    } else {
        trial->state = study_tell(study, attempt, &result);
    }
}

// Stops after so many attempts, as a job's end would.
static StopReason run_part(const char *members, CurveFunction *curve, const char *store_path,
                           int attempts, Trainings *all) {
    StagedSearch search;
    staged_prepare(&search, members);
    Study *study = study_open(search.experiment, &search.data, store_path, &search.error);
    assert_ok(study, &search.error);
    for (TrialAttempt attempt; study_stop_reason(study) == STOP_NONE && attempts-- > 0;) {
        if (study_ask(study, 1, 0, &attempt)) {
            run_attempt(study, &attempt, curve, all);
        }
    }
    StopReason reason = study_stop_reason(study);
    assert_ok(study_close(study, stop_reason_names[reason], 0, &search.error), &search.error);
    staged_close(&search);
    return reason;
}

static Trainings run(const char *members, CurveFunction *curve) {
    Trainings all = {0};
    assert_int_not_equal(run_part(members, curve, NULL, 10000, &all), STOP_NONE);
    return all;
}

static double best_bowl(const Trainings *all, bool complete_only) {
    double best = INFINITY;
    for (const TrainedTrial *trial = all->trials + 1; trial <= all->trials + all->count; trial++) {
        if (!complete_only || trial->state == TRIAL_COMPLETE) {
            best = fmin(best, bowl(trial->x, trial->y));
        }
    }
    return best;
}

TEST(curves_that_say_something_are_pruned_and_the_best_is_kept) {
    Trainings all =
        run(SEARCH("'trials': 60, 'pruner': 'auto', 'surrogate': 'random'"), parallel_curves);
    assert_true(all.steps < 60 * EPOCHS / 2);
    assert_true(best_bowl(&all, true) == best_bowl(&all, false));
}

TEST(steps_that_mislead_prune_nothing) {
    Trainings all =
        run(SEARCH("'trials': 60, 'pruner': 'auto', 'surrogate': 'random'"), crossing_curves);
    int pruned = 0;
    for (int number = 1; number <= all.count; number++) {
        assert_true(all.trials[number].reached >= 10);
        pruned += all.trials[number].state == TRIAL_PRUNED;
    }
    assert_true(pruned > 30);
    assert_true(best_bowl(&all, true) < best_bowl(&all, false) + 0.05);
}

static void alike_until_step_21(double x, double y, int step, Metrics *metrics) {
    metrics_set(metrics, "loss", step <= 21 ? 3 : bowl(x, y));
}

// The only rung that says anything is step 28 of 30.
TEST(a_trial_that_is_nearly_done_is_finished) {
    Trainings all =
        run(SEARCH("'trials': 30, 'pruner': 'auto', 'surrogate': 'random'"), alike_until_step_21);
    assert_int_equal(all.steps, 30 * EPOCHS);
}

TEST(with_two_objectives_trade_offs_complete_and_the_rest_is_pruned) {
    Trainings all = run("'space': {" X_AND_Y "}, 'objectives': {'loss': 'minimize', 'size': "
                        "'minimize'}, 'search': {'trials': 80, 'pruner': 'auto', 'surrogate': "
                        "'random'}",
                        parallel_curves);
    assert_true(all.steps < 80 * EPOCHS * 2 / 3);
    for (const TrainedTrial *trial = all.trials + 1; trial <= all.trials + all.count; trial++) {
        bool is_covered = false;
        for (const TrainedTrial *other = all.trials + 1; other <= all.trials + all.count; other++) {
            is_covered |= other->state == TRIAL_COMPLETE && other->x <= trial->x + 0.03 &&
                          bowl(other->x, other->y) <= bowl(trial->x, trial->y) + 0.03;
        }
        assert_true(is_covered);
    }
}

TEST(no_pruner_stops_a_trial_at_its_own_last_step) {
    const char *const pruners[] = {"asha", "median", "auto"};
    for (int i = 0; i < COUNT_OF(pruners); i++) {
        char *members = text_format(
            SEARCH_IN(X_AND_Y ", 'epochs': {'type': 'int', 'low': 3, 'high': 12}",
                      "'trials': 80, 'pruner': '%s', 'prune_after': 3, 'surrogate': 'random'"),
            pruners[i]);
        Trainings all = run(members, parallel_curves);
        free(members);
        int pruned = 0;
        for (const TrainedTrial *trial = all.trials + 1; trial <= all.trials + 80; trial++) {
            pruned += trial->state == TRIAL_PRUNED;
            assert_int_equal(trial->state == TRIAL_PRUNED, trial->reached < trial->epochs);
        }
        assert_true(pruned > 15);
    }
}

TEST(the_budget_of_steps_holds_over_resumptions) {
    const char *members = SEARCH("'steps': 400, 'pruner': 'auto'");
    Trainings whole = run(members, parallel_curves), parts = {0};
    assert_int_equal(run_part(members, parallel_curves, STAGED_STORE, 9, &parts), STOP_NONE);
    assert_int_equal(run_part(members, parallel_curves, STAGED_STORE, 999, &parts), STOP_STEPS);
    assert_int_equal(parts.steps, 400);
    assert_string_equal(staged_query("select count(*) from curves"), "400");
    // A lone worker's search is the same, resumed or not.
    assert_int_equal(parts.count, whole.count);
    for (int number = 1; number <= whole.count; number++) {
        assert_true(parts.trials[number].x == whole.trials[number].x);
        assert_int_equal(parts.trials[number].reached, whole.trials[number].reached);
    }
}

TEST(paused_trials_are_continued_or_pruned_even_by_a_later_run) {
    const char *members = RESUMES SEARCH("'trials': 50, 'pruner': 'auto'");
    Trainings all = {0};
    do {
        assert_int_equal(run_part(members, parallel_curves, STAGED_STORE, 3, &all), STOP_NONE);
    } while (text_equal(staged_query("select sum(state = 'interrupted') from results"), "0"));
    assert_int_equal(run_part(members, parallel_curves, STAGED_STORE, 999, &all), STOP_TRIALS);
    assert_string_equal(staged_query("select count(*), sum(state in ('complete', 'pruned')), "
                                     "count(size) from results"),
                        "50,50,50");
    // A pruned trial's result is its last step.
    assert_string_equal(staged_query("select count(*) from results r where loss != (select loss "
                                     "from curves where trial = r.trial order by step desc)"),
                        "0");
    int continued = 0;
    for (int number = 1; number <= all.count; number++) {
        continued += all.trials[number].attempts > 1;
    }
    assert_true(continued > 0);
}

TEST(the_first_trials_to_complete_each_lead_all_before_them) {
    const char *const searches[] = {SEARCH("'steps': 3000, 'pruner': 'auto'"),
                                    RESUMES SEARCH("'trials': 100, 'pruner': 'auto'")};
    for (int pauses = 0; pauses < 2; pauses++) {
        Trainings all = {0};
        run_part(searches[pauses], parallel_curves, NULL, 20, &all);
        double best = INFINITY;
        int complete = 0, stopped = 0;
        for (const TrainedTrial *trial = all.trials + 1;
             complete < 3 && trial <= all.trials + all.count; trial++) {
            bool leads = bowl(trial->x, trial->y) < best;
            TrialState otherwise = pauses ? TRIAL_INTERRUPTED : TRIAL_PRUNED;
            assert_int_equal(trial->state, leads ? TRIAL_COMPLETE : otherwise);
            assert_int_equal(trial->reached, leads ? EPOCHS : 2);
            best = fmin(best, bowl(trial->x, trial->y));
            complete += leads;
            stopped += !leads;
        }
        assert_true(stopped > 2);
    }
}

TEST(trials_that_were_paused_on_misleading_steps_go_on) {
    Trainings all = run(RESUMES SEARCH("'trials': 60, 'pruner': 'auto', 'surrogate': 'random'"),
                        crossing_curves);
    int continued = 0;
    for (int number = 1; number <= all.count; number++) {
        assert_true(all.trials[number].reached >= 10);
        continued += number <= 12 && all.trials[number].attempts > 1;
    }
    assert_true(continued > 0);
}

TEST(a_search_recovers_from_screening_on_misleading_steps) {
    Trainings all = run(SEARCH("'steps': 1500, 'pruner': 'auto'"), crossing_curves);
    assert_true(best_bowl(&all, true) < 0.05);
}

// The best configurations start the slowest, and only they.
static void slow_start_near_the_best(double x, double y, int step, Metrics *metrics) {
    metrics_set(metrics, "loss", bowl(x, y) + (bowl(x, y) < 0.25 ? 2.0 : 1.0) / step);
}

TEST(slow_starters_are_found) {
    Trainings all = run(SEARCH("'steps': 1200, 'pruner': 'auto'"), slow_start_near_the_best);
    assert_true(best_bowl(&all, true) < 0.05);
}

static Study *open_in_memory(StagedSearch *search, const char *members) {
    staged_prepare(search, members);
    Study *study = study_open(search->experiment, &search->data, NULL, &search->error);
    assert_ok(study, &search->error);
    return study;
}

static void close_search(StagedSearch *search, Study *study) {
    assert_ok(study_close(study, "signal", 0, &search->error), &search->error);
    staged_close(search);
}

static bool report_loss(Study *study, TrialAttempt *attempt, int step, double loss) {
    Metrics metrics = {0};
    metrics_set(&metrics, "loss", loss);
    return study_report_step(study, attempt, step, &metrics);
}

#define SCREENED_SEARCH RESUMES SEARCH("'trials': 100, 'pruner': 'auto'")

// Completes the first trial, and takes the second to step 2, where it is told to pause.
static void begin_to_pause(Study *study, TrialAttempt *attempt) {
    Trainings all = {0};
    assert_true(study_ask(study, 1, 0, attempt));
    run_attempt(study, attempt, parallel_curves, &all);
    assert_true(study_ask(study, 1, 0, attempt));
    assert_false(report_loss(study, attempt, 1, 9));
    assert_true(report_loss(study, attempt, 2, 9));
    assert_true(attempt->is_pausing);
}

TEST(a_trial_that_diverges_while_it_is_being_paused_fails) {
    StagedSearch search;
    Study *study = open_in_memory(&search, SCREENED_SEARCH);
    TrialAttempt attempt;
    begin_to_pause(study, &attempt);
    report_loss(study, &attempt, 3, NAN);
    AttemptResult killed = {.metrics = &(Metrics){0}, .failure = "killed"};
    assert_int_equal(study_tell(study, &attempt, &killed), TRIAL_FAILED);
    assert_int_equal(study->paused.count, 0);
    close_search(&search, study);
}

// Returns the state in which the second trial ends, if its next attempt reports nothing.
static TrialState end_in_silence_after(int last_step, const char *failure) {
    StagedSearch search;
    Study *study = open_in_memory(&search, SCREENED_SEARCH);
    TrialAttempt attempt;
    begin_to_pause(study, &attempt);
    report_loss(study, &attempt, last_step, 0.001);
    AttemptResult silence = {.metrics = &(Metrics){0}};
    study_tell_interrupted(study, &attempt, &silence, NULL);
    Trainings all = {0};
    while (study_ask(study, 1, 0, &attempt) && attempt.trial != 2) {
        assert_true(last_step < EPOCHS);
        run_attempt(study, &attempt, parallel_curves, &all);
    }
    assert_int_equal(attempt.trial, 2);
    silence.failure = failure;
    TrialState state = study_tell(study, &attempt, &silence);
    assert_true(state == TRIAL_FAILED || study->history.trials[1].outcomes[0] == 0.001);
    close_search(&search, study);
    return state;
}

TEST(a_trial_that_reaches_its_last_step_while_it_is_being_paused_completes) {
    assert_int_equal(end_in_silence_after(EPOCHS, NULL), TRIAL_COMPLETE);
    assert_int_equal(end_in_silence_after(EPOCHS, "crashed"), TRIAL_FAILED);
    assert_int_equal(end_in_silence_after(EPOCHS - 1, NULL), TRIAL_FAILED);
}

TEST(a_resumed_search_first_runs_the_trial_that_was_interrupted_but_not_paused) {
    StagedSearch search;
    staged_prepare(&search, SCREENED_SEARCH);
    Study *study = study_open(search.experiment, &search.data, STAGED_STORE, &search.error);
    TrialAttempt attempt;
    AttemptResult nothing = {.metrics = &(Metrics){0}};
    begin_to_pause(study, &attempt);
    study_tell_interrupted(study, &attempt, &nothing, NULL);
    assert_true(study_ask(study, 1, 0, &attempt));
    assert_false(report_loss(study, &attempt, 1, 9));
    study_tell_interrupted(study, &attempt, &nothing, "signal");
    assert_ok(study_close(study, "signal", 0, &search.error), &search.error);

    study = study_open(search.experiment, &search.data, STAGED_STORE, &search.error);
    assert_int_equal(study->paused.count, 1);
    assert_true(study_ask(study, 1, 0, &attempt));
    assert_int_equal(attempt.trial, 3);
    study_abandon(study, &attempt);
    close_search(&search, study);
}

// Here y only sets the price.
static void price_for_nothing(double x, double y, int step, Metrics *metrics) {
    parallel_curves(x, y, step, metrics);
    metrics_set(metrics, "loss", sin(9 * x) * x);
}

static double total_price(const Trainings *all) {
    double price = 0;
    for (int number = 7; number <= all->count; number++) { // after the initial design
        price += pow(100, all->trials[number].y);
    }
    return price;
}

TEST(a_cost_is_paid_only_for_what_it_buys) {
    Trainings plain = run(SEARCH("'trials': 25"), price_for_nothing);
    Trainings sparing = run(SEARCH("'trials': 25, 'cost': 'price'"), price_for_nothing);
    assert_true(total_price(&sparing) < total_price(&plain) / 2);
    // The minimum is at 16 times the lowest price.
    Trainings paying = run(SEARCH("'trials': 40, 'cost': 'price'"), parallel_curves);
    assert_true(best_bowl(&paying, true) < 0.03);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(curves_that_say_something_are_pruned_and_the_best_is_kept),
        scratch_test(steps_that_mislead_prune_nothing),
        scratch_test(a_trial_that_is_nearly_done_is_finished),
        scratch_test(with_two_objectives_trade_offs_complete_and_the_rest_is_pruned),
        scratch_test(no_pruner_stops_a_trial_at_its_own_last_step),
        scratch_test(the_budget_of_steps_holds_over_resumptions),
        scratch_test(paused_trials_are_continued_or_pruned_even_by_a_later_run),
        scratch_test(the_first_trials_to_complete_each_lead_all_before_them),
        scratch_test(trials_that_were_paused_on_misleading_steps_go_on),
        scratch_test(a_search_recovers_from_screening_on_misleading_steps),
        scratch_test(slow_starters_are_found),
        scratch_test(a_trial_that_diverges_while_it_is_being_paused_fails),
        scratch_test(a_trial_that_reaches_its_last_step_while_it_is_being_paused_completes),
        scratch_test(a_resumed_search_first_runs_the_trial_that_was_interrupted_but_not_paused),
        scratch_test(a_cost_is_paid_only_for_what_it_buys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
