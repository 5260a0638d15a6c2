//! Reads the tables of a sheet, and names them.

use std::path::Path;

use itertools::Itertools;

use super::listing::Listing;
use super::panel::{Cut, Panel};
use super::sheet::Sheet;
use super::{DEFAULT_TARGET, LookupTable};
use crate::Result;
use crate::data::{Cells, Skipped, read_cells};
use crate::error::{ensure, invalid};
use crate::model::{MAX_OUTPUTS, Orientation, Panels, Titles};
use crate::wording::{counted, find_name, fold};

/// Reads one table from CSV, or several on the same axes, with warnings. `names` and `targets`
/// choose among the sheet's columns and tables, or else override its names.
pub fn read(
    path: &Path,
    names: &[String],
    targets: &[String],
) -> Result<(Vec<LookupTable>, Vec<String>)> {
    let cells = read_cells(path)?;
    let read = || {
        let (found, punctuation) = (Found::new(&cells, names, targets)?, cells.punctuation());
        drop(cells);
        found.into_tables(names, targets, punctuation)
    };
    let (tables, warnings) = read().map_err(|error| error.within(path.display()))?;
    let warnings = warnings.iter().unique().map(|warning| format!("{}: {warning}", path.display()));
    Ok((tables, warnings.collect()))
}

/// What a sheet lists.
#[derive(Default)]
struct Found {
    listings: Vec<Listing>,
    panels: Option<Panels>,
    skipped: Skipped,
    warnings: Vec<String>,
}

impl Found {
    /// One table, if the whole sheet can be read as one.
    fn new(cells: &Cells, names: &[String], targets: &[String]) -> Result<Self> {
        let whole = Panel::whole(cells);
        let as_one = Sheet::new(cells, &whole).and_then(|it| Self::of(vec![it], names, targets));
        // Lists side by side read as one, but with each breakpoint in several columns.
        let is_settled = as_one.as_ref().is_ok_and(|found| !found.listings[0].repeats_an_axis());
        let cut = if is_settled { None } else { Cut::of(cells) };
        let sheets = cut.as_ref().and_then(|cut| {
            let sheets = cut.panels.iter().map(|panel| Sheet::new(cells, panel));
            Some((cut, sheets.collect::<Result<_>>().ok()?))
        });
        let mut found = match sheets {
            Some((cut, sheets)) => Self::of(sheets, names, &[])?.titled(cut),
            None => as_one?,
        };
        found.skipped.merge(cells.comments);
        Ok(found)
    }

    fn of(sheets: Vec<Sheet>, names: &[String], targets: &[String]) -> Result<Self> {
        let mut found = Self::default();
        for mut sheet in sheets {
            found.listings.extend(sheet.listings(names, targets)?);
            found.skipped.merge(sheet.skipped);
            found.warnings.append(&mut sheet.warnings);
        }
        Ok(found)
    }

    /// Names each table after its title, unless the tables name their values themselves.
    fn titled(mut self, cut: &Cut) -> Self {
        let mut own = self.listings.iter().map(|listing| &listing.target);
        let are_named = own.clone().all(Option::is_some) && own.all_unique();
        let titles =
            cut.titles.as_ref().filter(|all| !are_named && all.len() == self.listings.len());
        for (listing, title) in self.listings.iter_mut().zip(titles.into_iter().flatten()) {
            // A map alone would take its title for the name of an axis.
            listing.axes.iter_mut().for_each(|axis| _ = axis.name.take_if(|name| name == title));
            listing.target = Some(title.clone());
        }
        let titles = if titles.is_some() { cut.layout.titles } else { Titles::Nowhere };
        Self { panels: Some(Panels { titles, ..cut.layout }), ..self }
    }

    fn into_tables(
        mut self,
        names: &[String],
        targets: &[String],
        punctuation: (char, char),
    ) -> Result<(Vec<LookupTable>, Vec<String>)> {
        let count = self.listings.len();
        ensure!(count <= MAX_OUTPUTS, "the sheet has more than the limit of {MAX_OUTPUTS} tables");
        self.choose(targets)?;
        self.share_axis_names(names.is_empty())?;
        let mut warnings = self.skipped.warning().into_iter().chain(self.warnings).collect_vec();
        let panels = self.panels.filter(|_| self.listings.len() > 1);
        let mut tables = Vec::<LookupTable>::new();
        for listing in self.listings {
            let (mut table, more) = listing.into_table(names, punctuation)?;
            if let Some(first) = tables.first() {
                check_axes(first, &table)?;
            }
            table.arrangement.panels = panels;
            tables.push(table);
            warnings.extend(more);
        }
        Ok((tables, warnings))
    }

    /// Keeps the tables that `targets` name, or else gives all the tables those names.
    fn choose(&mut self, targets: &[String]) -> Result<()> {
        let count = self.listings.len();
        let own = self.listings.iter().filter_map(|it| it.target.as_ref()).unique().collect_vec();
        if targets.is_empty() {
            if count > 1 && own.len() < count {
                for (listing, number) in self.listings.iter_mut().zip(1..) {
                    listing.target = Some(format!("{DEFAULT_TARGET}{number}"));
                }
                self.warnings.push(format!(
                    "the {count} tables have no titles of their own; name them by repeating `--target`"
                ));
            }
            return Ok(());
        }
        let own = if own.len() == count { own } else { Vec::new() };
        let chosen = targets.iter().map(|name| find_name(&own, name, "table")).collect_vec();
        let is_renamed = match &self.listings[..] {
            [only] => only.orientation != Orientation::Vertices || only.target.is_none(),
            _ => chosen.iter().all(Result::is_err),
        };
        if is_renamed && (targets.len() == count || count == 1 || own.is_empty()) {
            ensure!(
                targets.len() == count,
                "the sheet has {}, but `--target` names {}",
                counted(count, "table"),
                targets.len()
            );
            self.listings.iter_mut().zip(targets).for_each(|it| it.0.target = Some(it.1.clone()));
            return Ok(());
        }
        let chosen: Vec<usize> = chosen.into_iter().try_collect()?;
        ensure!(chosen.iter().all_unique(), "`--target` names one table twice");
        let mut all = self.listings.drain(..).map(Some).collect_vec();
        self.listings.extend(chosen.into_iter().filter_map(|index| all[index].take()));
        Ok(())
    }

    /// Gives each axis the name that any table has for it. Unless it is to be renamed, they must agree.
    fn share_axis_names(&mut self, must_agree: bool) -> Result<()> {
        for axis in 0..self.listings[0].axes.len() {
            let names = self.listings.iter().filter_map(|it| it.axes.get(axis)?.name.clone());
            let names = names.unique_by(|name| fold(name)).collect_vec();
            if let [first, second, ..] = &names[..] {
                ensure!(
                    !must_agree,
                    "one table has the axis {first:?} where another has {second:?}; choose tables \
                     with `--target`, or if that is one axis, name the axes with `--features`"
                );
                continue;
            }
            let axes = self.listings.iter_mut().filter_map(|listing| listing.axes.get_mut(axis));
            axes.for_each(|axis| axis.name = names.first().cloned());
        }
        Ok(())
    }
}

fn check_axes(first: &LookupTable, table: &LookupTable) -> Result<()> {
    let mut pairs = first.axes.iter().zip_longest(&table.axes);
    match pairs.find(|pair| pair.as_ref().both().is_none_or(|(a, b)| a != b)) {
        Some(pair) => Err(invalid!(
            "{:?} and {:?} have different breakpoints for {:?}, so they cannot be one model; choose \
             tables on the same axes with `--target`",
            first.target,
            table.target,
            pair.into_left().name
        )),
        None => Ok(()),
    }
}
