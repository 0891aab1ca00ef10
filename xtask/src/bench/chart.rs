//! The wall times on the first data set, as bars in SVG. Each piece of work has its own scale.

use super::results::Comparison;
use super::tools::Tool;

const LINE: usize = 18;
const LONGEST_BAR: f64 = 400.0;

pub(super) fn draw(comparisons: &[Comparison]) -> String {
    let (mut shapes, mut y) = (String::new(), 0);
    for Comparison { work, data, costs } in
        comparisons.iter().filter(|it| it.data == comparisons[0].data)
    {
        let mut bars = costs.clone();
        bars.retain(|(tool, _)| *tool == costs[0].0 || *tool != Tool::LoadlineWithKey);
        if bars.len() < 2 {
            continue;
        }
        y += LINE * 3 / 2;
        shapes += &format!("<text x='10' y='{y}' font-weight='bold'>{work} ({data})</text>\n");
        let slowest = bars.iter().map(|(_, cost)| cost.wall).fold(0.0, f64::max);
        for (index, (tool, cost)) in bars.iter().enumerate() {
            let (name, colour) =
                if index == 0 { ("Loadline", "#1f6feb") } else { (tool.name(), "#afb8c1") };
            let width = cost.wall / slowest * LONGEST_BAR;
            y += LINE;
            shapes += &format!(
                "<text x='100' y='{y}' text-anchor='end'>{name}</text><rect x='110' y='{}' \
                 width='{width:.0}' height='14' fill='{colour}'/><text x='{:.0}' y='{y}'>{:.2} \
                 s</text>\n",
                y - 11,
                width + 116.0,
                cost.wall
            );
        }
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='580' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{shapes}</svg>\n",
        y + LINE
    )
}
