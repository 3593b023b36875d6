import "import_cycle.tl"; //~ ERROR cycle
