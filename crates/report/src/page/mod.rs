//! Joins the page's parts into one file.

const SCRIPTS: [&str; 10] = [
    include_str!("common.js"),
    include_str!("geometry.js"),
    include_str!("camera.js"),
    include_str!("painter.js"),
    include_str!("moments.js"),
    include_str!("display.js"),
    include_str!("truth.js"),
    include_str!("figures.js"),
    include_str!("calo.js"),
    include_str!("main.js"),
];

/// All text in `json` reaches the page through its scripts, which set it as text.
pub(crate) fn with_data(json: &str) -> String {
    // The first script is plotly.js. The second, MathJax, is not needed.
    let libraries = plotly::Plot::offline_js_sources();
    let plotly = libraries.split_inclusive("</script>").next().unwrap_or_default();
    // JSON has `<` only in strings. Without it, nothing can end the element.
    let data = json.replace('<', "\\u003c");
    format!(
        include_str!("page.html"),
        style = include_str!("style.css"),
        plotly = plotly,
        data = data,
        scripts = SCRIPTS.concat()
    )
}
