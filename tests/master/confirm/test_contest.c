// Contests on noisy functions whose truth is known.
#include "master/confirm/contest.h"
#include "tests/support/testing.h"

#include <math.h>

enum { CONTESTS = 2000, CONTENDERS = 5, BUDGET = 50 };

static const Goals one_loss = {.objectives = {{.metric = "loss"}}, .objective_count = 1};

typedef struct {
    double gap;          // between neighbours' true means, in standard deviations
    double shared_noise; // what a seed does to every contender alike
    int repeats;         // 0 to race
} NoisyTask;

typedef struct {
    double covered, winner_covered, right_winner, distinguished, runs; // averages
} ContestFigures;

static int run_up_to(Contest *contest, const NoisyTask *task, int repeats, uint64_t seed) {
    int runs = 0;
    for (int i = 0; i < contest->count; i++) {
        Contender *contender = &contest->contenders[i];
        for (int r = contender->repeat_count + 1; !contender->dropped && r <= repeats;
             r++, runs++) {
            Rng shared = rng_make(seed, r), own = rng_make(seed, 1000 * (i + 1) + r);
            double loss = task->gap * contender->trial + rng_normal(&own) +
                          task->shared_noise * rng_normal(&shared);
            *contender_repeat(contender, r) = (SeedRun){REPEAT_COMPLETE, {loss}, 0};
        }
    }
    return runs;
}

static ContestFigures play(NoisyTask task) {
    ContestFigures sums = {0};
    for (int seed = 0; seed < CONTESTS; seed++) {
        Contest contest = {&one_loss, memory_new(CONTENDERS, sizeof(Contender)), CONTENDERS, false};
        for (int i = 0; i < CONTENDERS; i++) {
            contest.contenders[i].trial = CONTENDERS - 1 - i;
        }
        int runs = run_up_to(&contest, &task, task.repeats, seed);
        for (int n = 0; task.repeats == 0 && (n = contest_next_round(&contest, n, BUDGET));) {
            runs += run_up_to(&contest, &task, n, seed);
        }
        assert_true(runs <= BUDGET);
        contest_rank(&contest);
        for (int i = 0; i < CONTENDERS; i++) {
            Estimate estimate = contest_estimate(&contest, i, 0);
            double truth = task.gap * contest.contenders[i].trial;
            bool covered = estimate.low <= truth && truth <= estimate.high;
            sums.covered += covered / (double)(CONTESTS * CONTENDERS);
            sums.winner_covered += (covered && i == 0) / (double)CONTESTS;
        }
        const Contender *ranked = contest.contenders;
        sums.right_winner += (ranked->trial == 0) / (double)CONTESTS;
        sums.distinguished += contest_beats(&contest, ranked, ranked + 1) / (double)CONTESTS;
        sums.runs += runs / (double)CONTESTS;
        contest_free(&contest);
    }
    print_message("gap %g, shared noise %g, repeats %d: covered %.3f, winner %.3f; right winner "
                  "%.3f, distinguished %.3f, runs %.1f\n",
                  task.gap, task.shared_noise, task.repeats, sums.covered, sums.winner_covered,
                  sums.right_winner, sums.distinguished, sums.runs);
    return sums;
}

TEST(intervals_cover_the_truth_95_times_in_100_for_the_winner_too) {
    static const NoisyTask tasks[] = {{0, 0, 3}, {0, 0, 10},  {0.3, 0, 10}, {3, 0, 5}, {0.3, 3, 5},
                                      {0, 0, 0}, {0.3, 0, 0}, {1, 0, 0},    {5, 0, 0}, {0.3, 3, 0}};
    for (int i = 0; i < COUNT_OF(tasks); i++) {
        ContestFigures figures = play(tasks[i]);
        assert_close(figures.covered, 0.95, 0.025);
        assert_close(figures.winner_covered, 0.95, 0.025);
    }
}

TEST(equals_are_seldom_called_distinguishable) {
    assert_true(play((NoisyTask){0, 0, 10}).distinguished < 0.05);
    assert_true(play((NoisyTask){0, 0, 0}).distinguished < 0.05);
}

TEST(a_race_spends_less_and_tells_more_than_equal_shares) {
    ContestFigures raced = play((NoisyTask){1, 3, 0});
    ContestFigures equal = play((NoisyTask){1, 3, BUDGET / CONTENDERS});
    assert_true(raced.right_winner >= equal.right_winner);
    assert_true(raced.runs < equal.runs);
    assert_true(play((NoisyTask){8, 3, 0}).runs < 0.4 * BUDGET);
}

TEST(a_contender_that_fails_on_some_seeds_does_not_win) {
    Contest contest = {&one_loss, memory_new(2, sizeof(Contender)), 2, false};
    for (int r = 1; r <= 4; r++) {
        *contender_repeat(&contest.contenders[0], r) =
            (SeedRun){r == 4 ? REPEAT_FAILED : REPEAT_COMPLETE, {0.01 * r}, 0};
        *contender_repeat(&contest.contenders[1], r) =
            (SeedRun){REPEAT_COMPLETE, {1 + 0.02 * r}, 0};
    }
    contest.contenders[1].trial = 7;
    contest_next_round(&contest, 4, BUDGET);
    contest_rank(&contest);
    assert_int_equal(contest.contenders[0].trial, 7);
    assert_false(contest.contenders[0].dropped);
    contest_free(&contest);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_cover_the_truth_95_times_in_100_for_the_winner_too),
        cmocka_unit_test(equals_are_seldom_called_distinguishable),
        cmocka_unit_test(a_race_spends_less_and_tells_more_than_equal_shares),
        cmocka_unit_test(a_contender_that_fails_on_some_seeds_does_not_win),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
