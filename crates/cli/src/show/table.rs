use std::fmt;

use console::{Alignment, measure_text_width, pad_str, style};

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

/// Columns under a bold heading. Cells may be styled, and must be safe to print.
pub struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<'a>(columns: impl IntoIterator<Item = (&'a str, Align)>) -> Table {
        let (heading, aligns) = columns
            .into_iter()
            .map(|(title, align)| (style(title).bold().to_string(), align))
            .unzip();
        Table { aligns, rows: vec![heading] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column| {
            self.rows
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell: &String| measure_text_width(cell))
                .max()
        };
        let widths: Vec<usize> =
            (0..self.aligns.len()).map(|column| width(column).unwrap_or(0)).collect();
        for row in &self.rows {
            let cells =
                row.iter().zip(&widths).zip(&self.aligns).map(
                    |((cell, &width), align)| match align {
                        Align::Left => pad_str(cell, width, Alignment::Left, None),
                        Align::Right => pad_str(cell, width, Alignment::Right, None),
                    },
                );
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}
