pub fn table() -> &'static str {
    "SECRET in the dependency"
}
