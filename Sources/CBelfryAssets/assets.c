// The files in Web/, as part of the binary. SwiftPM's embedInCode would make each a Swift array literal, which is
// slow to compile.
#include "assets.h"

#pragma clang diagnostic ignored "-Wc23-extensions"

static const unsigned char resume_script[] = {
#embed "../../Web/belfry-resume.js"
};
const belfry_embedded_file belfry_resume_script = {resume_script, sizeof resume_script};
