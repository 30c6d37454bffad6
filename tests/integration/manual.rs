//! The manual against the programs that it quotes.

use std::fs;
use std::path::Path;

#[test]
fn the_samples_of_the_embedding_page_are_in_the_examples() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let examples = fs::read_dir(root.join("examples")).unwrap();
    let examples: String =
        examples.map(|file| words(&fs::read_to_string(file.unwrap().path()).unwrap())).collect();
    let page = fs::read_to_string(root.join("docs/embedding.md")).unwrap();
    let samples: Vec<_> = page.split("```").filter_map(|part| part.strip_prefix("rust")).collect();
    assert!(!samples.is_empty());
    for sample in samples {
        assert!(examples.contains(&words(sample)), "{sample}");
    }
}
