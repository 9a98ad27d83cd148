// A compound table with strings, through libhdf5's C++ library.
#include <H5Cpp.h>

#include <cassert>
#include <cstring>
#include <string>
#include <vector>

struct Row {
    int id;
    double weight;
};

int main() {
    H5::CompType type(sizeof(Row));
    type.insertMember("id", HOFFSET(Row, id), H5::PredType::NATIVE_INT);
    type.insertMember("weight", HOFFSET(Row, weight), H5::PredType::NATIVE_DOUBLE);
    H5::StrType text(H5::PredType::C_S1, H5T_VARIABLE);
    std::vector<Row> rows(1000);
    std::memset(rows.data(), 0, rows.size() * sizeof(Row)); // The padding is stored too.
    for (int id = 0; id < 1000; id++) rows[id].id = id, rows[id].weight = id / 4.0;
    {
        hsize_t len = rows.size(), chunk = 128;
        H5::DSetCreatPropList list;
        list.setChunk(1, &chunk);
        list.setDeflate(4);
        H5::H5File file("table.h5", H5F_ACC_TRUNC);
        auto table = file.createGroup("run").createDataSet("rows", type, H5::DataSpace(1, &len), list);
        table.write(rows.data(), type);
        table.createAttribute("unit", text, H5::DataSpace()).write(text, std::string("kg"));
    }
    H5::H5File file("table.h5", H5F_ACC_RDONLY);
    auto table = file.openDataSet("run/rows");
    hsize_t start = 998, count = 2;
    auto selection = table.getSpace();
    selection.selectHyperslab(H5S_SELECT_SET, &count, &start);
    table.read(rows.data(), type, H5::DataSpace(1, &count), selection);
    std::string unit;
    table.openAttribute("unit").read(text, unit);
    assert(rows[1].id == 999 && rows[0].weight == 249.5 && unit == "kg" && table.getObjName() == "/run/rows");
    H5::Exception::dontPrint();
    try {
        file.openDataSet("absent");
    } catch (const H5::FileIException &) {
        return 0;
    }
    return 1;
}
