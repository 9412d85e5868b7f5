// The program is a library, so that Python can run it too.

extern "C" int tomnn_main(int argc, char** argv, void (*python)(const char*));

int main(int argc, char** argv) { return tomnn_main(argc, argv, nullptr); }
