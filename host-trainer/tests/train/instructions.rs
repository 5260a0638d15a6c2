//! `max-instructions`, on every way of training, and the price of time without it.

use monolattice_trainer::cost;
use monolattice_trainer::model::Interpolation;

use super::*;

const AUTO: &str = "target = 'y'\nepochs = 20\nsmoothing = 'light'\n";

fn instructions(file: &JointFile) -> usize {
    cost::instructions(file).cortex_m4f.worst
}

/// Trains within a limit that binds, and returns the file.
#[track_caller]
fn within(limit: usize, start: Option<&JointFile>, table: &Table, toml: &str) -> JointFile {
    let trained = train_joint(start, table, &format!("{toml}\nmax-instructions = {limit}"));
    let file = trained.unwrap_or_else(|error| panic!("{toml}: {error}")).file;
    let used = instructions(&file);
    assert!((limit / 2..=limit).contains(&used), "{toml}: {used} of {limit}");
    file
}

#[test]
fn a_student_spends_its_instructions_on_the_features_that_matter() {
    let file = within(700, None, &interacting(1500, 0), &format!("{AUTO}increasing = ['a']"));
    assert_near(figure(&file.outputs()[0], &interacting(2000, 1), "rmse"), 0.1, 0.04);
}

#[test]
fn a_lattice_that_is_too_slow_loses_its_idle_axes() {
    let table = simulate(["a", "b", "c", "d", "e", "f", "y"], 1000, 0, |_, random| {
        let [a, b, c, d, e, f] = [(); 6].map(|()| random.f32());
        [a, b, c, d, e, f, 4.0 * b * (1.0 - e) + 0.3 * normal(random)]
    });
    let file =
        within(300, None, &table, &format!("{AUTO}structure = 'single'\ndecreasing = ['e']"));
    assert_near(figure(&file.outputs()[0], &table, "rmse"), 0.3, 0.02);
}

#[test]
fn simplex_lattices_are_chosen_where_they_suit_and_are_allowed() {
    let table = simulate(["a", "b", "c", "d", "y"], 1500, 0, |_, random| {
        let [a, b, c, d] = [(); 4].map(|()| random.f32());
        [a, b, c, d, a.min(b).min(c).min(d) + 0.02 * normal(random)]
    });
    let chosen = |toml: &str| {
        let file = within(550, None, &table, &format!("{AUTO}axes = 4\n{toml}"));
        file.outputs()[0].spec().interpolation
    };
    assert_eq!(chosen(""), Interpolation::Simplex);
    assert_eq!(chosen("interpolation = 'multilinear'"), Interpolation::Multilinear);
    assert_eq!(chosen("concave = ['a']"), Interpolation::Multilinear);
}

#[test]
fn both_limits_hold_together() {
    let (table, toml) = (interacting(600, 0), format!("{AUTO}lattices = 12\n"));
    let bytes = |file: JointFile| file.stripped().bytes().len();
    assert!(bytes(within(900, None, &table, &toml)) > 700);
    assert!(bytes(within(900, None, &table, &format!("{toml}max-bytes = 700"))) <= 700);
}

#[test]
fn a_refit_is_cut_down_to_the_limit() {
    let table = interacting(600, 0);
    let start = train(&table, &format!("{QUICK}epochs = 20")).file.into();
    within(instructions(&start) * 2 / 3, Some(&start), &table, "target = 'y'\nepochs = 10");
}

#[test]
fn the_limit_is_for_all_outputs_together() {
    let table = simulate(["a", "b", "c", "d", "y", "z"], 600, 0, |_, random| {
        let [a, b, c, d] = [(); 4].map(|()| random.f32());
        let class = (3.0 * a * b + c + 0.3 * normal(random)).clamp(0.0, 2.0).round();
        [a, b, c, d, class, a * c + b * d + 0.1 * normal(random)]
    });
    let quick = "structure = 'rtl'\nlattices = 12\nsmoothing = 'light'\nepochs = 10\n";
    for outputs in [
        "target = ['y', 'z']",
        "target = 'y'\ncategorical = ['y']",
        "target = 'y'\norder = ['y=0,1,2']",
    ] {
        within(1100, None, &table, &format!("{quick}{outputs}"));
    }
}

#[test]
fn precise_rows_keep_the_limit_or_name_it() {
    let table = simulate(["a", "b", "c", "y"], 2500, 0, |_, random| {
        let [a, b, c] = [(); 3].map(|()| random.f32());
        [a, b, c, (a + c) / (0.5 + a * b)]
    });
    let file = within(400, None, &table, "target = 'y'\nmax-bytes = 400");
    assert_near(figure(&file.outputs()[0], &table, "rmse"), 0.0, 0.01);
    assert_refused(
        &table,
        "max-instructions = 80\nmax-error = 0.01",
        "`max-instructions` is too small",
    );
}

#[test]
fn precise_rows_become_one_table_where_a_sum_leaves_no_time_to_grow() {
    let table = simulate(["a", "b", "c", "y"], 3000, 0, |_, random| {
        let [a, b, c] = [(); 3].map(|()| random.f32());
        [a, b, c, libm::sinf(3.0 * a) + libm::expf(b) + 0.3 * a * c * c]
    });
    let file = within(230, None, &table, "target = 'y'\nincreasing = ['b']\nmax-bytes = 800");
    assert_near(figure(&file.outputs()[0], &table, "rmse"), 0.0, 0.002);
}

#[test]
fn a_sum_of_curves_needs_no_simplex_and_uses_its_limit() {
    let table = simulate(["a", "b", "c", "d", "e", "f", "g", "h", "y"], 1500, 0, |_, random| {
        let [a, b, c, d, e, f, g, h] = [(); 8].map(|()| random.f32());
        [a, b, c, d, e, f, g, h, a + b + c + d + e + f + g + h + 0.2 * normal(random)]
    });
    for (limit, toml) in [(300, ""), (350, ""), (350, "structure = 'additive'")] {
        let file = within(limit, None, &table, &format!("{AUTO}{toml}"));
        let spec = file.outputs()[0].spec();
        assert!(!spec.lattices.is_empty() || spec.interpolation == Interpolation::Multilinear);
        assert!(instructions(&file) > limit - 75, "{} of {limit}", instructions(&file));
    }
}

#[test]
fn a_refusal_names_a_limit_that_can_be_met() {
    let table = interacting(400, 0);
    for toml in [AUTO.to_owned(), format!("{QUICK}target = 'y'\nepochs = 10\n")] {
        let refusal = train_joint(None, &table, &format!("{toml}max-instructions = 10"));
        let refusal = refusal.unwrap_err().to_string();
        let least = refusal.strip_prefix("`max-instructions` is 10, but the least possible is ");
        within(least.expect(&refusal).parse().unwrap(), None, &table, &toml);
    }
}

#[test]
fn by_default_a_simple_function_gets_a_quick_model() {
    let file =
        train_joint(None, &interacting(1500, 0), &format!("{AUTO}axis-size = 2")).unwrap().file;
    assert!(instructions(&file) < 2500, "{}", instructions(&file));
}
