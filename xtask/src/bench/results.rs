//! The measurements, their medians, and each as a multiple of Loadline's.

use super::cost::Cost;
use super::tools::Tool;

/// One piece of work, by each tool. Loadline is first.
pub(super) struct Comparison {
    pub(super) work: &'static str,
    pub(super) data: String,
    pub(super) costs: Vec<(Tool, Cost)>,
}

/// One comparison for each round.
#[derive(Default)]
pub(super) struct Results(Vec<Comparison>);

impl Results {
    pub(super) fn add(
        &mut self,
        work: &'static str,
        data: impl ToString,
        costs: Vec<(Tool, Cost)>,
    ) {
        self.0.push(Comparison { work, data: data.to_string(), costs });
    }

    /// The medians over the rounds.
    pub(super) fn comparisons(&self) -> Vec<Comparison> {
        let mut rounds: Vec<_> = self.0.iter().collect();
        rounds.sort_by_key(|round| self.0.iter().position(|first| first.work == round.work));
        let medians = |same: &[&Comparison]| {
            let median = |tool: usize, figure: fn(&Cost) -> f64| {
                let mut all: Vec<_> =
                    same.iter().map(|round| figure(&round.costs[tool].1)).collect();
                all.sort_by(f64::total_cmp);
                (all[(all.len() - 1) / 2] + all[all.len() / 2]) / 2.0
            };
            let costs = same[0].costs.iter().enumerate().map(|(index, (tool, _))| {
                let (wall, cpu) = (median(index, |it| it.wall), median(index, |it| it.cpu));
                (*tool, Cost { wall, cpu, megabytes: median(index, |it| it.megabytes) })
            });
            Comparison { work: same[0].work, data: same[0].data.clone(), costs: costs.collect() }
        };
        rounds.chunk_by(|a, b| (a.work, &a.data) == (b.work, &b.data)).map(medians).collect()
    }

    pub(super) fn table(&self) -> String {
        let mut table =
            "| Work | Data | Loadline: wall, CPU, memory | Against | Wall | CPU | Memory \
             |\n|---|---|---|---|--:|--:|--:|\n"
                .to_owned();
        for Comparison { work, data, costs } in self.comparisons() {
            let own = costs[0].1;
            let mut lead = format!("{work} | {data} | {own}");
            for (tool, cost) in &costs[1..] {
                table += &format!(
                    "| {lead} | {} | {:.2}× | {:.2}× | {:.2}× |\n",
                    tool.name(),
                    cost.wall / own.wall,
                    cost.cpu / own.cpu,
                    cost.megabytes / own.megabytes
                );
                lead = "| |".to_owned();
            }
        }
        table
    }
}
