kernel a() thread(32) {} //~ ERROR unknown attribute
kernel b() threads(32) threads(32) {} //~ ERROR given twice
kernel c() threads(32) grid(1,1,1,1) {} //~ ERROR 1 to 3 arguments
