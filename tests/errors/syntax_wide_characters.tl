// Columns count characters, and the caret keeps the tabs.
fn f() {
	/* 行列 */ return π; //~ ERROR outside ASCII
}
