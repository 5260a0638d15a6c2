//! Ordered classes, and how a target comes to have classes.

use monolattice_trainer::model::OutputKind;

use super::*;

const GRADES: [&str; 4] = ["low", "fair", "good", "best"];
const ORDER: &str = "target = 'y'\norder = ['y=low,fair,good,best']\n";
const SIMPLE: &str = "structure = 'single'\nsmoothing = 'light'\nknots = 6\n";

/// The true chance of each grade.
fn chances(a: f32, b: f32, shift: f32) -> [f32; 4] {
    let or_later = |threshold: f32| 1.0 / (1.0 + (threshold - shift - 9.0 * a * b - 3.0 * a).exp());
    let [fair, good, best] = [1.0, 4.0, 8.0].map(or_later);
    [1.0 - fair, fair - good, good - best, best]
}

/// Rows whose `y` is the index of their grade.
fn numbered(rows: usize, shift: f32) -> Table {
    simulate(["a", "b", "y"], rows, 0, |_, random| {
        let (a, b, mut draw) = (random.f32(), random.f32(), random.f32());
        let is_drawn = |chance: &f32| {
            draw -= chance;
            draw < 0.0
        };
        [a, b, chances(a, b, shift).iter().position(is_drawn).unwrap_or(3) as f32]
    })
}

fn graded(rows: usize, shift: f32) -> Table {
    let mut table = numbered(rows, shift);
    let Values::Numbers(grades) = table.columns.pop().unwrap().values else { panic!() };
    table.columns.push(text_column("y", grades.iter().map(|&grade| GRADES[grade as usize])));
    table
}

fn mean_error(file: &JointFile, shift: f32) -> f32 {
    let errors = itertools::iproduct!(1..10, 1..10).flat_map(|(a, b)| {
        let (a, b) = (a as f32 / 10.0, b as f32 / 10.0);
        outputs(file, &[a, b]).into_iter().zip(chances(a, b, shift)).map(|(x, y)| (x - y).abs())
    });
    errors.sum::<f32>() / (81.0 * 4.0)
}

#[test]
fn ordered_classes_find_the_true_chances_and_the_totals() {
    let table = graded(3000, 0.0);
    let file = train_joint(None, &table, &format!("{ORDER}increasing = ['a', 'b']")).unwrap().file;
    assert_eq!(
        (file.kind(), file.names()),
        (OutputKind::OrderedClasses, &GRADES.map(String::from)[..])
    );
    assert!(mean_error(&file, 0.0) < 0.025, "{}", mean_error(&file, 0.0));

    let columns = numbered(3000, 0.0).columns.into_iter().map(|column| match column.values {
        Values::Numbers(numbers) => numbers,
        Values::Labels { .. } => panic!(),
    });
    let [a, b, y] = <[_; 3]>::try_from(columns.collect::<Vec<_>>()).unwrap();
    for class in 0..4 {
        let expected: f32 = a.iter().zip(&b).map(|(&a, &b)| outputs(&file, &[a, b])[class]).sum();
        assert_near(expected, y.iter().filter(|&&grade| grade == class as f32).count() as f64, 1.0);
        let view = file.model().output(class).unwrap();
        assert!(
            (0..=2000).map(|step| view.score(&[step as f32 / 2000.0, 0.3]).unwrap()).is_sorted()
        );
    }
}

#[test]
fn a_refit_follows_new_rows_and_a_budget_holds() {
    let toml = format!("{ORDER}{SIMPLE}max-bytes = 260");
    let start = train_joint(None, &graded(2000, 0.0), &toml).unwrap().file;
    assert!(start.stripped().bytes().len() <= 260);
    let refit = train_joint(Some(&start), &graded(2000, 2.0), "").unwrap().file;
    let [before, after] = [&start, &refit].map(|file| mean_error(file, 2.0));
    assert!(before > 0.1 && after < 0.04, "{before} and {after}");
}

#[test]
fn a_class_without_rows_keeps_its_place() {
    let toml = format!("target = 'y'\norder = ['y=none,low,fair,odd,good,best,top']\n{SIMPLE}");
    let trained = train_joint(None, &graded(500, 0.0), &toml).unwrap();
    let scores = outputs(&trained.file, &[0.5, 0.5]);
    assert!(scores[0] + scores[3] + scores[6] < 0.005, "{scores:?}");
    assert_eq!(trained.summary.warnings(), ["no row of `y` is `none`, `odd`, `top`"]);
}

#[test]
fn numbers_are_classes_only_if_they_are_named_so() {
    let table = numbered(300, 0.0);
    let train = |toml: &str| {
        train_joint(None, &table, &format!("target = 'y'\n{SIMPLE}epochs = 2\n{toml}")).unwrap()
    };
    let plain = train("");
    assert!(plain.file.only().is_some() && plain.summary.warnings()[0].contains("`categorical`"));
    assert!(!train("loss = 'squared'").summary.warnings().concat().contains("`categorical`"));
    for (toml, kind, names) in [
        ("categorical = ['y']", OutputKind::Classes, ["0", "1", "2", "3"]),
        ("loss = 'ordinal'", OutputKind::OrderedClasses, ["0", "1", "2", "3"]),
        ("order = ['y=3,2.0,1,0']", OutputKind::OrderedClasses, ["3", "2", "1", "0"]),
    ] {
        let file = train(toml).file;
        assert_eq!((file.kind(), file.names()), (kind, &names.map(String::from)[..]));
    }
}

#[test]
fn what_has_no_meaning_for_classes_is_refused() {
    for (toml, cause) in [
        ("order = ['y=low,fair,best']", "`good`, which its order leaves out"),
        ("order = ['y=low,fair,good,best,LOW']", "each label once"),
        ("loss = 'ordinal'", "needs the order"),
        ("positive = 'best'", "more than two labels"),
        ("increasing = ['a']", "names no class"),
        ("increasing = ['a:worst']", "`a:worst`"),
        ("convex = ['a']", "take only directions"),
        ("order = ['y=low,fair,good,best']\nmin-score = 0.1", "does not apply"),
        ("order = ['y=low,fair,good,best']\nincreasing = ['a:good']", "`a:good`"),
    ] {
        let result = train_joint(None, &graded(50, 0.0), &format!("target = 'y'\n{toml}"));
        let message = result.expect_err(toml).to_string();
        assert!(message.contains(cause), "{toml}: {message}");
    }
}
