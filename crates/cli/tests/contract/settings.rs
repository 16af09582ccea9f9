//! The commands that help to describe a detector.

use serde_json::{Value, json};

use crate::support::Scratch;

#[test]
fn a_preset_is_shown_checked_and_listed() {
    let scratch = Scratch::new();
    assert!(scratch.succeed("detector list").contains("45 TPC rows, 0.5 T"));
    let text = scratch.succeed("detector show STAR");
    scratch.write("mine.toml", &text);
    assert!(
        text.starts_with('#') && scratch.succeed("detector check mine.toml").contains("x = 60 to 189.2 cm")
    );
    scratch.fail("detector show stra", "is no preset (alice,");

    let listed = scratch.succeed("config field --detector mine.toml --set field.bz=0.25 --json");
    let listed = &serde_json::from_str::<Value>(&listed).unwrap()[0];
    assert_eq!(
        [&listed["key"], &listed["unit"], &listed["value"]],
        [&json!("field.bz"), &json!("T"), &json!(0.25)]
    );
    assert!(scratch.succeed("config").contains("number; unit: GeV; default: 0.13957"));

    scratch.write("mine.toml", text.replace("drift_length", "drift_lenght").replace("sectors =", "sector ="));
    let output = scratch.command("detector check mine.toml").output().unwrap();
    assert_eq!(
        (output.status.code(), output.stderr.iter().filter(|&&byte| byte == b'\n').count()),
        (Some(1), 2)
    );
    scratch.fail("run . -o out --detector mine.toml", "did you mean `sectors`?");
    scratch.fail("run . -o out --detector star --set bz=1", "it belongs in [field], as `field.bz`");
}

#[test]
fn trackml_hits_that_lack_a_column_are_told_so() {
    let scratch = Scratch::new();
    scratch.write("events/event000000001-hits.csv", "hit_id,x,y,volume_id,layer_id,module_id\n1,1,1,8,2,1\n");
    for input in ["events", "events/event000000001-hits.csv"] {
        scratch.fail(&format!("run {input} -o out"), "has no column `z`");
    }
}
