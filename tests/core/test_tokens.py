import pytest

from ctxls.core.tokens import Budget, Calibration, size_of


def budget_after(*observations):
    calibration = Calibration()
    for size, tokens in observations:
        calibration = calibration.observed(size, tokens)
    return Budget(calibration=calibration)


def test_the_plain_estimate():
    assert Budget().request_tokens(4000) == 1000
    assert Budget().tokens_of(size_of(400, images=1) - size_of(400)) == 1200
    assert size_of(0) == 0


def test_usage_gives_the_slope_and_the_overhead():
    budget = budget_after(*((size, 5000 + size // 2) for size in (1000, 9000, 40_000)))
    assert (budget.request_tokens(0), budget.request_tokens(20_000)) == (5000, 15_000)


def test_one_request_tells_only_the_overhead():
    assert budget_after((400, 3000)).request_tokens(4400) == 4000


def test_an_edit_keeps_what_was_learned():
    budget = budget_after((1000, 5500), (41_000, 25_500), (2000, 6000))
    assert budget.request_tokens(10_000) == 10_000


def test_an_edit_that_only_the_usage_shows_does_not_bend_the_slope():
    budget = budget_after((1000, 5500), (41_000, 25_500), (42_000, 6000), (52_000, 11_000))
    assert (budget.calibration.slope, budget.calibration.overhead) == (0.5, 5000)


def test_the_overhead_is_never_negative():
    assert budget_after((100_000, 1000)).request_tokens(0) == 0


@pytest.mark.parametrize(
    ("budget", "limit"),
    [
        (Budget(), None),
        (Budget(200_000), 183_616),
        (Budget(8000), 6000),
        (Budget(8000, headroom=0), 8000),
    ],
)
def test_the_limit_leaves_room_for_output(budget, limit):
    assert budget.limit == limit


@pytest.mark.parametrize("learn", [Calibration.measured, Calibration.observed])
@pytest.mark.parametrize("inflated", [0, 1, 3])
@pytest.mark.parametrize("factor", [2, 30])
def test_one_inflated_figure_does_not_stick(learn, inflated, factor):
    calibration = Calibration()
    for number, size in enumerate(range(4000, 28_000, 4000)):
        tokens = 5000 + size // 2
        calibration = learn(calibration, size, tokens * (factor if number == inflated else 1))
    assert Budget(calibration=calibration).request_tokens(30_000) == pytest.approx(20_000, rel=0.1)


def test_a_jump_that_lasts_is_believed_the_second_time():
    steady = [(4000, 7000), (8000, 9000)]
    assert budget_after(*steady, (9000, 39_500)).request_tokens(10_000) == 10_000
    assert budget_after(*steady, (9000, 39_500), (10_000, 40_000)).request_tokens(0) == 35_000


def test_one_figure_for_a_long_context_is_spread_over_it():
    budget = budget_after((500_000, 178_000))
    assert (budget.request_tokens(0), budget.request_tokens(250_000)) == (0, 89_000)


def test_where_all_is_counted_no_error_is_booked_as_instructions():
    calibration = (
        Calibration().measured(10_000, 3000).measured(20_000, 5000).measured(40_000, 30_000)
    )
    budget = Budget(
        calibration=calibration.measured(40_000, 30_000), fixed_size=400, is_all_counted=True
    )
    assert (budget.request_tokens(0), budget.request_tokens(39_600)) == (300, 30_000)


def test_a_short_request_does_not_make_all_text_look_dense():
    budget = Budget(calibration=Calibration().measured(100, 355), is_all_counted=True)
    assert budget.request_tokens(40_100) == 10_355


@pytest.mark.parametrize("is_all_counted", [False, True])
def test_an_overflow_corrects_the_rate_of_the_text(is_all_counted):
    calibration = Calibration().measured(100, 35).told(6000, 4754)
    budget = Budget(calibration=calibration, is_all_counted=is_all_counted)
    assert budget.request_tokens(6000) == 4754
    assert budget.request_tokens(600) == pytest.approx(475, abs=10)
