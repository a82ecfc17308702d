import numpy as np
import pytest

from lineage_audit.errors import AuditError
from lineage_audit.simulate import WORLDS, Balls, Billiards, Collision, Corridor, corridor, physics


def events(world, count=20):
    rng = np.random.default_rng(0)
    return [world.draw(rng) for _ in range(count)]


@pytest.mark.parametrize("equal_mass", [True, False])
def test_a_collision_follows_the_closed_form(equal_mass):
    for event in events(Collision(equal_mass=equal_mass)):
        (x1, x2), (u1, u2), (m1, m2) = event.positions[0, :, 0], event.velocities[0, :, 0], event.masses
        contact = (x2 - x1 - event.radii.sum()) / (u1 - u2)
        after = np.array([(m1 - m2) * u1 + 2 * m2 * u2, (m2 - m1) * u2 + 2 * m1 * u1]) / (m1 + m2)
        time = np.arange(32)[:, None]
        expected = [x1, x2] + np.minimum(time, contact) * [u1, u2] + np.maximum(time - contact, 0) * after
        np.testing.assert_allclose(event.positions[..., 0], expected, atol=1e-12)
        assert (m1 == m2) == equal_mass


def test_collisions_and_their_neighbours_keep_to_the_contact_window_and_the_arena():
    world, rng = Collision(frames=24, contact=(8, 19)), np.random.default_rng(1)
    drawn = events(world)
    for event in drawn + [world.nearby(source, rng) for source in drawn]:
        first_changed = np.argmax(event.velocities[:, 0, 0] != event.velocities[0, 0, 0])
        assert 8 <= first_changed <= 19
        assert (np.abs(event.positions - 0.5) <= 0.5 - event.radii[:, None]).all()


def test_unequal_discs_do_leave_the_scene():
    drawn = events(Collision(equal_mass=False, may_leave=True), 200)
    assert any((np.abs(event.positions - 0.5) > 0.5).any() for event in drawn)


@pytest.mark.parametrize("world", [Billiards(discs=6), Balls(balls=5)])
def test_energy_is_conserved_and_nothing_passes_through_anything(world):
    for event in events(world):
        height = event.positions[..., -1] * getattr(world, "gravity", 0)
        energy = ((event.velocities**2).sum(-1) / 2 + height) @ event.masses
        np.testing.assert_allclose(energy, energy[0], rtol=1e-10)
        assert min(physics.clearances(position, event.radii).min() for position in event.positions) > -1e-9
        assert (event.positions >= event.radii[:, None] - 1e-9).all()
        assert (event.positions[..., :2] <= 1 - event.radii[:, None] + 1e-9).all()


def test_a_glancing_impact_conserves_momentum_and_angular_momentum():
    position, velocity = np.array([[0.2, 0.5], [0.6, 0.57]]), np.array([[0.02, 0], [-0.005, 0]])
    event = physics.run(position, velocity, np.array([0.05, 0.08]), np.array([1.0, 3.0]), 32, walls=False)
    (x, y), (u, v) = event.positions.T, event.velocities.T
    assert abs(v[0, -1]) > 0.005
    for quantity in (u, v, x * v - y * u):
        np.testing.assert_allclose(event.masses @ quantity, event.masses @ quantity[:, 0], atol=1e-12)


def test_a_dropped_ball_bounces_as_the_closed_form_says():
    gravity, drop = 0.01, 0.4
    start = np.array([[0.5, 0.5, drop + 0.1]])
    event = physics.run(start, 0 * start, np.array([0.1]), np.ones(1), 64, walls=True, gravity=gravity)
    fall = np.sqrt(2 * drop / gravity)
    since_top = (np.arange(64) + fall) % (2 * fall) - fall
    np.testing.assert_allclose(event.positions[:, 0, 2], 0.1 + drop - gravity * since_top**2 / 2, atol=1e-12)


def test_the_corridor_hides_a_quarter_of_the_worked_examples_test_steps():
    x = np.array([corridor.episode(np.random.default_rng(seed), 30).x for seed in range(100, 110)])
    assert ((x >= 4) & (x <= 6)).mean() == pytest.approx(0.25)


@pytest.mark.parametrize("name", WORLDS)
def test_a_nearby_event_is_a_run_of_its_own_but_closer_than_chance(name):
    world, rng = WORLDS[name](), np.random.default_rng(2)
    drawn = events(world)
    near = [np.abs(world.nearby(event, rng).positions - event.positions).mean() for event in drawn]
    far = [np.abs(world.draw(rng).positions - event.positions).mean() for event in drawn]
    assert min(near) > 0
    assert np.mean(near) < 0.7 * np.mean(far)


def test_the_corridors_screen_covers_the_disc_over_the_hidden_band():
    event = Corridor().draw(np.random.default_rng(0))
    assert event.screen == pytest.approx((5 / 16 - event.radii[0], 7 / 16 + event.radii[0]))


def test_impossible_settings_are_refused():
    with pytest.raises(AuditError, match="no event fits"):
        Billiards(discs=9, radius=(0.3, 0.3)).draw(np.random.default_rng(0))
