import "absent.tl"; //~ ERROR cannot read
