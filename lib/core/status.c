#include <duomask/core.h>

const char *duo_strerror(duo_status status)
{
    switch (status) {
    case DUO_OK:
        return "success";
    case DUO_ERR_RNG_FAILED:
        return "the random source failed";
    case DUO_ERR_RNG_STUCK:
        return "the random source is stuck at one value";
    case DUO_ERR_KEY_LENGTH:
        return "the cipher has no key of this length";
    case DUO_ERR_NULL_POINTER:
        return "a pointer is null";
    case DUO_ERR_OVERLAP:
        return "input and output overlap partly";
    case DUO_ERR_NO_KEY:
        return "the context is not initialised, or was wiped";
    case DUO_ERR_NOT_STARTED:
        return "the stream was not started";
    case DUO_ERR_COUNTER_EXHAUSTED:
        return "the request runs past the stream's last block";
    }
    return "unknown status";
}
